"""The penalties of Appendix A.2. Each scales a probability, so each is a term added to a logit."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from uqg_ray.qg.layout import Passage
from uqg_ray.qg.vocabulary import Vocabulary
from uqg_ray.words import FUNCTION_WORDS


@dataclass(frozen=True, kw_only=True)
class Penalties:
    repeat: float = 1.5  # alpha: divides the probability of a token already said
    temperature: float = 1.0
    ramp_tokens: int = 15  # L: holds back `ending_tokens` until the question is this long
    ending_tokens: tuple[str, ...] = (".", ",", "'", "?")
    wh_words: tuple[str, ...] = ("what", "which", "where", "when", "who", "why", "how", "whom", "whose")
    function_words: tuple[str, ...] = FUNCTION_WORDS
    # The paper bans all the answer's tokens. This spares function words and what the passage also uses.
    spare_shared: bool = True
    ban_repeated_pairs: bool = True  # not in the paper: ends loops that `repeat` only slows
    shortlist: bool = False  # not in the paper: only the passage's words, and those that training added

    def __post_init__(self) -> None:
        if self.repeat < 1 or self.temperature <= 0 or self.ramp_tokens < 1:
            raise ValueError("repeat and ramp_tokens must be at least 1, and temperature above 0")


def answer_ban(vocabulary: Vocabulary, penalties: Penalties, passage: Passage) -> set[int]:
    """The answer's tokens in all their spellings."""
    tokens = set(passage.answer)
    if penalties.spare_shared:
        tokens -= vocabulary.tokens_of(penalties.function_words).union(passage.before, passage.after)
    return tokens.union(*map(vocabulary.respellings, tokens)) - {vocabulary.question_mark}


def penalise(
    logits: Tensor,  # [B, V]
    penalties: Penalties,
    said: Tensor,  # [B, T], the questions so far as columns of `logits`
    count: Tensor,  # [B], how many of the T are real
    bans: Tensor,  # [B, V], true where a token is ruled out
    endings: Tensor,  # the columns of `ending_tokens`
) -> Tensor:
    """Log-probabilities after all the penalties."""
    logits = logits.to(torch.float32, copy=True).masked_fill_(bans, -torch.inf)
    if penalties.temperature != 1:  # a pass over the whole vocabulary is worth saving
        logits /= penalties.temperature
    real = torch.arange(said.shape[1], device=said.device) < count[:, None]
    said = torch.where(real, said, said[:, :1])
    logits.scatter_(1, said, logits.gather(1, said) - math.log(penalties.repeat))  # once, however often said
    logits[:, endings] += ((count + 1) / penalties.ramp_tokens).clamp_max(1).log()[:, None]
    if penalties.ban_repeated_pairs:
        followed_last = (said[:, :-1] == said.gather(1, count[:, None] - 1)) & real[:, 1:]
        logits.scatter_add_(1, said[:, 1:], torch.where(followed_last, -torch.inf, 0.0))
    return logits.log_softmax(-1)
