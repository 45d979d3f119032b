"""BiDAF (Seo et al. 2017), with the embeddings of Agrawal and Sarukkai's Section 3.2."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

# A token is a row of numbers: its word, its tag, then its characters. 0 is padding in each.
WORD_CHARACTERS = 16
TAGS, CHARACTERS = 2048, 1024  # both are hashed, so neither needs a list for each language


@dataclass(frozen=True, kw_only=True)
class BidafSettings:
    vectors: str = field(default="", compare=False)  # a GloVe or word2vec file; its content counts
    vocabulary: int = 200_000  # of the file's first words
    words: bool = True
    characters: bool = True
    tags: bool = True
    character_width: int = 64
    tag_width: int = 20
    hidden: int = 100

    def __post_init__(self) -> None:
        if not (self.words or self.characters or self.tags):
            raise ValueError("BiDAF needs at least one of words, characters and tags")
        if min(self.vocabulary, self.character_width, self.tag_width, self.hidden) < 1:
            raise ValueError("the sizes must be at least 1")


class Bidaf(nn.Module):
    def __init__(self, settings: BidafSettings, vectors: Tensor) -> None:
        super().__init__()
        size = settings.hidden
        self.embedding = _Embedding(settings, vectors)
        self.encoder = _BothWays(size, size)
        self.similarity = nn.Parameter(torch.randn(3, 2 * size) / (2 * size) ** 0.5)
        self.modelling = nn.ModuleList([_BothWays(8 * size, size), _BothWays(2 * size, size)])
        self.ending = _BothWays(2 * size, size)
        self.start, self.end = nn.Linear(10 * size, 1), nn.Linear(10 * size, 1)
        self.dropout = nn.Dropout()

    def forward(self, context: Tensor, question: Tensor) -> Tensor:
        """[B, C, 2] from [B, C, features] and [B, Q, features]."""
        in_context, in_question = context[..., 0] > 0, question[..., 0] > 0
        c = self.encoder(self.embedding(context), in_context)
        q = self.encoder(self.embedding(question), in_question)
        flow = modelled = self._attend(c, q, in_context, in_question)
        for layer in self.modelling:
            modelled = layer(modelled, in_context)
        start = self.start(torch.cat([flow, modelled], -1))
        end = self.end(torch.cat([flow, self.ending(modelled, in_context)], -1))
        return torch.cat([start, end], -1).float().masked_fill(~in_context[..., None], -torch.inf)

    def _attend(self, c: Tensor, q: Tensor, in_context: Tensor, in_question: Tensor) -> Tensor:
        for_c, for_q, for_both = self.similarity
        left, right = self.dropout(c), self.dropout(q)
        similar = (left * for_both) @ right.mT + (left @ for_c)[:, :, None] + (right @ for_q)[:, None]
        similar = similar.masked_fill(~in_question[:, None], -torch.inf)  # [B, C, Q]
        to_question = similar.softmax(-1) @ q
        to_context = similar.amax(-1).masked_fill(~in_context, -torch.inf).softmax(-1)[:, None] @ c
        return torch.cat([c, to_question, c * to_question, c * to_context], -1)


class _Embedding(nn.Module):
    def __init__(self, settings: BidafSettings, vectors: Tensor) -> None:
        super().__init__()
        self.settings, size = settings, settings.hidden
        self.words = nn.Embedding.from_pretrained(vectors, freeze=False)
        if settings.characters:
            self.characters = nn.Embedding(CHARACTERS, settings.character_width, padding_idx=0)
            self.convolution = nn.Conv1d(settings.character_width, size, 5, padding=2)
        if settings.tags:
            self.tags = nn.Embedding(TAGS, settings.tag_width)
        width = (
            vectors.shape[1] * settings.words
            + size * settings.characters
            + settings.tag_width * settings.tags
        )
        self.dropout, self.projection = nn.Dropout(), nn.Linear(width, size, bias=False)
        self.highways = nn.ModuleList(nn.Linear(size, 2 * size) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        parts = [self.words(tokens[..., 0])] if self.settings.words else []
        if self.settings.tags:
            parts.append(self.tags(tokens[..., 1]))
        if self.settings.characters:
            spellings, places = tokens[..., 2:].flatten(0, 1).unique(dim=0, return_inverse=True)
            spelt = self.convolution(self.characters(spellings).mT).amax(-1).tanh()
            parts.append(spelt[places].unflatten(0, tokens.shape[:2]))
        x = self.projection(self.dropout(torch.cat(parts, -1)))
        for highway in self.highways:
            gate, changed = highway(x).chunk(2, -1)
            x = torch.lerp(x, changed.relu(), gate.sigmoid())
        return x


class _BothWays(nn.Module):
    """A bidirectional LSTM that padding can't reach. Packed sequences would do the same, without oneDNN."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.onward, self.back = (nn.LSTM(width, size, batch_first=True) for _ in range(2))
        self.dropout = nn.Dropout()

    def forward(self, x: Tensor, real: Tensor) -> Tensor:
        rows, places = (torch.arange(size, device=x.device) for size in real.shape)
        mirror = rows[:, None], torch.where(real, real.sum(1, keepdim=True) - 1 - places, places)
        return self.dropout(torch.cat([self.onward(x)[0], self.back(x[mirror])[0][mirror]], -1))
