"""Which tokens get a logit while decoding, and which of those each question may use."""

from collections.abc import Sequence, Set

import torch
from torch import Tensor

from uqg_ray.qg.layout import Passage, Request
from uqg_ray.qg.models import Generator
from uqg_ray.qg.penalties import Penalties, answer_ban


class Columns:
    """The whole vocabulary or, with a shortlist, only the tokens that some request may use."""

    def __init__(
        self, assistants: Sequence[Generator], penalties: Penalties, requests: Sequence[Request]
    ) -> None:
        first = assistants[0]
        self.vocabulary, self.penalties = first.vocabulary, penalties
        endings = self.vocabulary.tokens_of(penalties.ending_tokens)
        common = torch.arange(first.shape.vocabulary) < self.vocabulary.tokenizer.get_vocab_size()
        listed = torch.ones_like(common)
        if penalties.shortlist:
            own = {token for assistant in assistants for token in assistant.own_tokens}
            own |= {self.vocabulary.question_mark, *self.vocabulary.tokens_of(penalties.function_words)}
            used = own.union(endings, *(self._usable(r.passage).union(r.opening) for r in requests))
            common, listed = (_flags(tokens, len(common)) for tokens in (own, used))
        never = self.vocabulary.unspeakable | self.vocabulary.tokens_of(penalties.wh_words)

        self._of = listed.cumsum(0) - 1  # a listed token's column
        self._uncommon = ~common[listed]
        self._never = _flags(never, len(common))[listed]
        self._listed = listed
        device = first.bias.device
        self.of = self._of.to(device)
        self.tokens = listed.nonzero()[:, 0].to(device)  # a column's token
        self.endings = self.of[sorted(endings)]

    def output_layer(self, assistant: Generator) -> torch.nn.Module:
        return assistant.output_layer(self.tokens if self.penalties.shortlist else slice(None))

    def bans(self, requests: Sequence[Request]) -> Tensor:
        """[requests, columns], true where a question must not use a token."""
        bans = self._uncommon.repeat(len(requests), 1)
        if self.penalties.shortlist:
            self._mark(bans, [self._usable(request.passage) for request in requests], False)
        self._mark(bans, [answer_ban(self.vocabulary, self.penalties, r.passage) for r in requests], True)
        return bans | self._never

    def _usable(self, passage: Passage) -> set[int]:
        tokens = {*passage.before, *passage.after}
        return tokens.union(*map(self.vocabulary.relatives, tokens))

    def _mark(self, bans: Tensor, tokens_by_row: list[set[int]], value: bool) -> None:
        rows = torch.repeat_interleave(torch.tensor([len(tokens) for tokens in tokens_by_row]))
        tokens = torch.tensor([token for tokens in tokens_by_row for token in tokens], dtype=torch.long)
        listed = self._listed[tokens]
        bans[rows[listed], self._of[tokens[listed]]] = value


def _flags(tokens: Set[int], size: int) -> Tensor:
    flags = torch.zeros(size, dtype=torch.bool)
    flags[list(tokens)] = True
    return flags
