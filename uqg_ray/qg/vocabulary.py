"""The tokens that assistants, discriminator and student share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from tokenizers import Tokenizer

from uqg_ray.identity import digest


@dataclass(frozen=True, kw_only=True)
class SpecialTokens:
    cls: int
    sep: int
    mask: int


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer, special: SpecialTokens) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a literal "[SEP]" in a document is text
        self.tokenizer, self.special = tokenizer, special
        self.tokens_of = cache(self._tokens_of)
        self.respellings = cache(self._respellings)
        self.relatives = cache(self._relatives)
        (self.question_mark,) = self.encode("?")
        # [HL] is this token in the answer's role, so the pretrained embeddings need no new row.
        self.highlight = self.encode(" *")[-1]

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(list(tokens)).strip()

    def usually_lower(self, word: str) -> bool:
        """Vocabularies list commoner tokens first, so a cased one can tell "demand" from "Paris"."""
        lower, capital = self.encode(" " + word.lower()), self.encode(" " + word)
        return len(lower) == 1 and (len(capital) > 1 or lower < capital)

    def _tokens_of(self, words: tuple[str, ...]) -> frozenset[int]:
        """The tokens that spell one of the words. Byte-level BPE has one for each case and spacing."""
        cases = {case for word in words for case in (word, word.lower(), word.capitalize(), word.upper())}
        encodings = (self.encode(space + case) for case in cases for space in ("", " "))
        return frozenset(tokens[0] for tokens in encodings if len(tokens) == 1)

    def _respellings(self, token: int) -> frozenset[int]:
        return self._tokens_of((self.decode([token]),))

    def _relatives(self, token: int) -> frozenset[int]:
        """The token's word in lower case and with a short ending cut, as when "opened" becomes "did open"."""
        word = self.decode([token]).lower()
        stems = [word, *(word[:-cut] for cut in (1, 2, 3) if len(word) - cut >= 3)]
        return frozenset(tokens[0] for stem in stems if len(tokens := self.encode(" " + stem)) == 1)

    @cached_property
    def unspeakable(self) -> set[int]:
        """Special tokens, and those that would hide the end of a question inside them."""
        special = {
            token for token, added in self.tokenizer.get_added_tokens_decoder().items() if added.special
        }
        marks = {token for text, token in self.tokenizer.get_vocab().items() if "?" in text}
        return (special | marks) - {self.question_mark}

    @cached_property
    def digest(self) -> str:
        return digest(self.tokenizer.get_vocab())
