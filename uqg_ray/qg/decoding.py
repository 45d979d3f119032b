"""The one decoding loop. The student is a teacher with one assistant.

Questions occupy slots. Live ones are kept at the front, and waiting ones take the slots that come free.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor

from uqg_ray.identity import seeded
from uqg_ray.qg.layout import Request, padded
from uqg_ray.qg.memory import new_memory, slot_bytes
from uqg_ray.qg.models import Discriminator, Generator, QuestionModel
from uqg_ray.qg.penalties import Penalties, penalise
from uqg_ray.qg.routing import Routing, at_random, by_discriminator, by_frequency
from uqg_ray.qg.shortlist import Columns

GIVEN = -1  # the speaker of the wh-phrase's tokens
_CPU_SLOTS, _MOST_SLOTS = 64, 4096
_LOGIT_BYTES = 16  # a step holds a few copies of each logit
_STEPS_BETWEEN_SYNCS = 4  # with static shapes; looking for finished questions makes the host wait


class Decoded(NamedTuple):
    tokens: list[int]
    speakers: list[int]  # for each token, an assistant's number or GIVEN
    top_ids: list[list[int]]  # the soft target of each token that an assistant spoke
    top_probs: list[list[float]]
    score: float  # the geometric mean of those tokens' probabilities


@dataclass(frozen=True)
class Teacher:
    assistants: Sequence[Generator]
    discriminator: Discriminator | None = None
    routing: Routing = "random"
    penalties: Penalties = Penalties()  # noqa: RUF009 (frozen)
    top_k: int = 1

    @torch.inference_mode()
    def decode(
        self, requests: Sequence[Request], slots: int = 0, *, static: bool | None = None
    ) -> list[Decoded]:
        """Greedy questions, in the order of the requests. If GPU memory runs out, the slots are halved.

        With `static`, the default on a GPU, a step's shapes never change and it never waits for the device.
        """
        if not requests:
            return []
        first, columns = self.assistants[0], Columns(self.assistants, self.penalties, requests)
        if not slots and first.bias.is_cuda:
            free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
            slots = self.slots_within(free, requests, len(columns.tokens))
        if static is None:
            static = first.bias.is_cuda and first.layout.attention == "prefix"
        slots = min(slots or _CPU_SLOTS, len(requests))
        while True:
            try:
                return self._decode(_Batch(self, requests, columns, slots, static))
            except torch.OutOfMemoryError:
                if not (slots := slots // 2):
                    raise

    @property
    def models(self) -> list[QuestionModel]:
        """Those that read the question as it grows, the discriminator last."""
        judges = [self.discriminator] if self.discriminator and self.routing == "discriminator" else []
        return [*self.assistants, *judges]

    def slots_within(self, free_bytes: int, requests: Sequence[Request], columns: int) -> int:
        """As many as fit a third of the memory: the rest is for activations, and for moving slots."""
        each = sum(slot_bytes(model, _longest_prompt(requests)) for model in self.models)
        return max(1, min(_MOST_SLOTS, free_bytes // 3 // (each + _LOGIT_BYTES * columns)))

    def _decode(self, batch: "_Batch") -> list[Decoded]:
        requests, static = batch.requests, batch.static
        # Requests are taken from the end. Like lengths stand together, and a window's answers, since the
        # discriminator reads it once for them all.
        windows = [[*chain.from_iterable(request.passage)] for request in requests]
        waiting = sorted(range(len(requests)), key=lambda i: (len(windows[i]), windows[i]))
        step = _Replayed(batch.step) if static and batch.state.count.is_cuda else batch.step
        results: dict[int, Decoded] = {}
        while waiting or batch.live:
            free = batch.slots - len(batch.live)
            if waiting and 4 * free >= batch.slots:
                batch.admit([waiting.pop() for _ in range(min(free, len(waiting)))])
            for _ in range(_STEPS_BETWEEN_SYNCS if static else 1):
                step()
            results |= batch.retire()
        return [results[i] for i in range(len(requests))]


class _Replayed:
    """A step of static shapes as a CUDA graph: one launch in place of several hundred."""

    def __init__(self, step: Callable[[], None]) -> None:
        self.step = step
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self.graph:
            self.graph.replay()
            return
        # The first step runs for real, to set up the libraries. Capturing runs nothing.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.step()
        torch.cuda.current_stream().wait_stream(stream)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=stream):
            self.step()


@dataclass
class _State:
    """A row for each slot. T has a spare column, which finished questions write to."""

    tokens: Tensor  # [S, T]
    count: Tensor  # [S], tokens so far
    given: Tensor  # [S], tokens of the wh-phrase
    done: Tensor  # [S]
    bans: Tensor  # [S, columns]
    draws: Tensor  # [S, T], uniform numbers for routing
    speakers: Tensor  # [S, T]
    top_ids: Tensor  # [S, T, K]
    top_probs: Tensor  # [S, T, K]

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]


class _Batch:
    def __init__(
        self, teacher: Teacher, requests: Sequence[Request], columns: Columns, slots: int, static: bool
    ) -> None:
        self.teacher, self.requests, self.slots, self.static = teacher, requests, slots, static
        first = teacher.assistants[0]
        self.limit, self.stop = first.layout.question_tokens, first.vocabulary.question_mark
        self.columns = columns
        self.outputs = [self.columns.output_layer(assistant) for assistant in teacher.assistants]
        self.judge = teacher.discriminator if teacher.routing == "discriminator" else None
        self.memories = [
            new_memory(model, slots, _longest_prompt(requests), static) for model in teacher.models
        ]
        self.live: list[int] = []  # the request in each occupied slot
        self.state = self._fresh([requests[0]] * slots)

    def admit(self, numbers: list[int]) -> None:
        requests, first = [self.requests[i] for i in numbers], len(self.live)
        for tensor, fresh in zip(self.state.tensors(), self._fresh(requests).tensors(), strict=True):
            tensor[first : first + len(numbers)] = fresh
        for memory in self.memories:
            memory.load(first, [memory.model.prompt(request.passage) for request in requests])
        self.live += numbers

    def step(self) -> None:
        """Add a token to every unfinished question."""
        n = self.slots if self.static else len(self.live)
        state = _State(*(tensor[:n] for tensor in self.state.tensors()))
        speaker = self._route(state)
        log_probs = penalise(
            self._logits(state, speaker),
            self.teacher.penalties,
            self.columns.of[state.tokens],
            state.count,
            state.bans,
            self.columns.endings,
        )
        k = self.teacher.top_k
        values, columns = log_probs.topk(k) if k > 1 else log_probs.max(-1, keepdim=True)
        top_ids = self.columns.tokens[columns]

        here = (torch.arange(n, device=speaker.device), state.count)
        given = state.count < state.given
        token = torch.where(given, state.tokens[here], top_ids[:, 0])
        state.tokens[here], state.speakers[here] = token, torch.where(given, GIVEN, speaker)
        state.top_ids[here], state.top_probs[here] = top_ids, values.exp()
        state.count += ~state.done
        state.done |= (token == self.stop) | (state.count == self.limit)

    def retire(self) -> dict[int, Decoded]:
        """Hand over the finished questions, and close the gaps that they leave."""
        state, done = self.state, self.state.done[: len(self.live)].tolist()
        if not (finished := [slot for slot, flag in enumerate(done) if flag]):
            return {}
        wanted = (state.given, state.count, state.tokens, state.speakers, state.top_ids, state.top_probs)
        rows = zip(*(tensor[finished].tolist() for tensor in wanted), strict=True)
        results = {self.live[slot]: _decoded(*row) for slot, row in zip(finished, rows, strict=True)}

        remaining = len(done) - len(finished)
        gaps = [slot for slot in finished if slot < remaining]
        if movers := [slot for slot in range(remaining, len(done)) if not done[slot]]:
            for tensor in state.tensors():
                tensor[gaps] = tensor[movers]
            for memory in self.memories:
                memory.move(movers, gaps)
            for gap, mover in zip(gaps, movers, strict=True):
                self.live[gap] = self.live[mover]
        del self.live[remaining:]
        return results

    def _route(self, state: _State) -> Tensor:
        assistants = len(self.teacher.assistants)
        if self.judge:
            hidden = self.memories[-1].step(state.tokens, state.count, None)
            return by_discriminator(self.judge.head(hidden))
        draws = state.draws.gather(1, state.count[:, None])[:, 0]
        if self.teacher.routing == "frequency":
            turns = state.speakers[:, :, None] == torch.arange(assistants, device=draws.device)
            return by_frequency(draws, turns.sum(1))
        return at_random(draws, assistants)

    def _logits(self, state: _State, speaker: Tensor) -> Tensor:
        """Each question's logits, from its speaker. The silent assistants take in the last token too."""
        everyone = self.static or len(self.outputs) == 1
        logits = None
        for number, (assistant, output) in enumerate(zip(self.teacher.assistants, self.outputs, strict=True)):
            rows = None if everyone else (speaker == number).nonzero()[:, 0]
            own = assistant.head(self.memories[number].step(state.tokens, state.count, rows), output)
            if rows is None:
                logits = own if logits is None else torch.where((speaker == number)[:, None], own, logits)
            else:
                logits = own.new_empty(state.bans.shape) if logits is None else logits
                logits[rows] = own
        assert logits is not None
        return logits

    def _fresh(self, requests: Sequence[Request]) -> _State:
        n, width, k = len(requests), self.limit + 1, self.teacher.top_k
        openings = [request.opening[: self.limit - 1] for request in requests]
        draws = torch.zeros(n, width)
        if len(self.teacher.assistants) > 1 and not self.judge:
            generators = [seeded(request.key) for request in requests]
            draws = torch.tensor([[generator.random() for _ in range(width)] for generator in generators])
        state = _State(
            tokens=padded(openings, width, fill=self.stop),
            count=torch.ones(n, dtype=torch.long),
            given=torch.tensor([len(opening) for opening in openings]),
            done=torch.zeros(n, dtype=torch.bool),
            bans=self.columns.bans(requests),
            draws=draws,
            speakers=torch.full((n, width), GIVEN),
            top_ids=torch.zeros(n, width, k, dtype=torch.long),
            top_probs=torch.zeros(n, width, k),
        )
        return _State(*(tensor.to(self.columns.tokens.device) for tensor in state.tensors()))


def _longest_prompt(requests: Sequence[Request]) -> int:
    return max(sum(map(len, request.passage)) for request in requests) + 4  # [CLS], two [HL], [SEP]


def _decoded(
    given: int,
    count: int,
    tokens: list[int],
    speakers: list[int],
    ids: list[list[int]],
    probs: list[list[float]],
) -> Decoded:
    score = math.exp(sum(math.log(top[0]) for top in probs[given:count]) / (count - given))
    return Decoded(tokens[:count], speakers[:count], ids[given:count], probs[given:count], score)
