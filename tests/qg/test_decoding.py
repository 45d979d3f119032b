from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.qg.helpers import FAMILIES, NO_PENALTIES, ROWS, generator, requests
from tests.toy_models import fit
from uqg_ray.hardware import best_device, uses_int8
from uqg_ray.learning import Schedule
from uqg_ray.linear import Int8Linear
from uqg_ray.qg.decoding import GIVEN, Teacher, _Batch
from uqg_ray.qg.layout import Steps, pack
from uqg_ray.qg.learners import StudentLearner
from uqg_ray.qg.losses import distillation_loss, log_probs_of
from uqg_ray.qg.memory import new_memory
from uqg_ray.qg.penalties import Penalties
from uqg_ray.qg.pretrained import pretrained_discriminator
from uqg_ray.qg.routing import at_random, by_frequency
from uqg_ray.qg.shortlist import Columns


def teacher(folder, attention="prefix", assistants=2, routing="discriminator", penalties=NO_PENALTIES):
    models = [generator(folder, attention, seed) for seed in range(assistants)]
    judge = pretrained_discriminator(folder, models[0].layout, "abc"[:assistants]).eval()
    with torch.no_grad():  # so that no type always wins
        said = Teacher(models[:1], penalties=penalties).decode(asked := requests(models[0]))
        logits = [
            uncached(judge, r, d.tokens[:n])
            for r, d in zip(asked, said, strict=True)
            for n in (3, 6)
            if n < len(d.tokens)
        ]
        judge.classifier.bias -= torch.stack(logits).mean(0)
    return Teacher(models, judge, routing, penalties, top_k=10)


def uncached(model, request, tokens):
    """The model's logits after `tokens`, from one plain pass over everything."""
    steps = Steps(model.prompt(request.passage), tokens, [len(tokens)])
    with torch.no_grad():
        return model(pack([steps], model.layout, model.probe))[0]


def assert_same(one, other):
    assert [(d.tokens, d.speakers) for d in one] == [(d.tokens, d.speakers) for d in other]
    assert [d.score for d in one] == pytest.approx([d.score for d in other], rel=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("attention", "assistants"), [("prefix", 2), ("prefix", 3), ("full", 2)])
def test_cached_decoding_equals_uncached_and_the_least_likely_assistant_speaks(
    encoder, family, attention, assistants
):
    model = teacher(encoder(family), attention, assistants)
    asked = requests(model.assistants[0])
    speakers = set()
    for request, decoded in zip(asked, model.decode(asked, slots=5), strict=True):
        given = len(request.opening)
        assert decoded.tokens[:given] == request.opening
        assert decoded.speakers[:given] == [GIVEN] * given
        for at, ids, probs in zip(
            range(given, len(decoded.tokens)), decoded.top_ids, decoded.top_probs, strict=True
        ):
            speaker = int(uncached(model.discriminator, request, decoded.tokens[:at]).argmin())
            assert decoded.speakers[at] == speaker
            speakers.add(speaker)
            logits = uncached(model.assistants[speaker], request, decoded.tokens[:at])
            assert decoded.tokens[at] == ids[0]
            # Bans change the normaliser, and leave the ratios of what remains.
            torch.testing.assert_close(
                torch.tensor(probs) / sum(probs), logits[ids].softmax(-1), atol=1e-4, rtol=1e-3
            )
    assert len(speakers) > 1


@pytest.mark.parametrize("seen", [0, 1])
def test_the_teacher_picks_the_assistant_opposite_to_the_type_seen(encoder, seen):
    model = teacher(encoder())
    with torch.no_grad():
        model.discriminator.classifier.bias[seen] = 100
    asked = requests(model.assistants[0])
    opposite = Teacher([model.assistants[1 - seen]], penalties=NO_PENALTIES).decode(asked)
    decoded = model.decode(asked)
    assert {speaker for d in decoded for speaker in d.speakers} == {GIVEN, 1 - seen}
    assert [d.tokens for d in decoded] == [d.tokens for d in opposite]


@pytest.mark.parametrize("routing", ["discriminator", "random", "frequency"])
@pytest.mark.parametrize("shortlist", [False, True])
def test_batched_equals_single_with_dynamic_or_static_shapes(encoder, routing, shortlist):
    model = teacher(
        encoder("roberta"),
        routing=routing,
        penalties=Penalties(ramp_tokens=3, shortlist=shortlist),
    )
    asked = requests(model.assistants[0])
    single = [model.decode([request])[0] for request in asked]
    assert len({len(decoded.tokens) for decoded in single}) > 1  # so slots are refilled and moved
    for slots, static in [(4, False), (64, False), (4, True)]:
        assert_same(model.decode(asked, slots, static=static), single)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("attention", ["prefix", "full"])
def test_a_gpu_writes_what_a_cpu_writes(encoder, attention):
    model = teacher(encoder(), attention)
    asked = requests(model.assistants[0])
    on_cpu = model.decode(asked)
    for part in (*model.assistants, model.discriminator):
        part.cuda()
    assert_same(model.decode(asked, slots=4), on_cpu)
    assert_same(model.decode(asked), on_cpu)


def test_decoding_stops_at_the_question_mark_or_the_limit(encoder):
    model = generator(encoder())
    decoded = Teacher([model], penalties=NO_PENALTIES).decode(requests(model))
    stop = model.vocabulary.question_mark
    assert all(stop not in d.tokens[:-1] and (d.tokens[-1] == stop or len(d.tokens) == 9) for d in decoded)
    assert any(d.tokens[-1] == stop for d in decoded)


def test_a_shortlist_keeps_to_the_passage_and_the_generators_own_words(encoder):
    model = generator(encoder())
    model.own_tokens = model.vocabulary.encode("tower")
    penalties = replace(NO_PENALTIES, shortlist=True, function_words=())
    request = requests(model)[0]
    [decoded] = Teacher([model], penalties=penalties, top_k=3).decode([request])
    allowed = {
        *request.passage.before,
        *request.passage.after,
        *model.own_tokens,
        model.vocabulary.question_mark,
    }
    allowed = allowed.union(*map(model.vocabulary.relatives, allowed))
    assert {token for top in decoded.top_ids for token in top} <= allowed


def test_routing_by_frequency_favours_the_quieter_assistant():
    draws = (torch.arange(1000) + 0.5) / 1000
    assert by_frequency(draws, torch.tensor([[3, 1]]).expand(1000, -1)).bincount().tolist() == [250, 750]
    assert by_frequency(draws, torch.zeros(1000, 2, dtype=torch.long)).bincount().tolist() == [500, 500]
    assert at_random(draws, 4).bincount().tolist() == [250] * 4


@pytest.mark.parametrize("direction", ["teacher-student", "student-teacher"])
def test_the_students_loss_falls_toward_the_teacher(encoder, direction):
    model = teacher(encoder())
    asked = requests(model.assistants[0])
    taught = model.decode(asked)
    rows = [row | decoded._asdict() for row, decoded in zip(ROWS, taught, strict=True)]
    learner = StudentLearner(generator(encoder(), seed=9), direction)

    def agreement():
        top_ids, _, *packed = learner.collate(rows)
        return (learner.logits(*packed).argmax(-1) == top_ids[:, 0]).float().mean()

    assert agreement() < 0.3
    losses = fit(learner, rows, Schedule(min_steps=120, learning_rate=5e-3))
    assert 0 <= losses[-1] < losses[0] / 10
    assert agreement() > 0.6


def test_the_loss_is_kl_from_the_teacher_unless_reversed():
    p, q = torch.tensor([0.7, 0.2, 0.1]), torch.tensor([0.3, 0.3, 0.4])
    top = (torch.tensor([[0, 1]]), p[None, :2])
    assert distillation_loss(q.log()[None], *top, "teacher-student").item() == pytest.approx(
        (p * (p / q).log()).sum().item(), rel=1e-4
    )
    assert distillation_loss(q.log()[None], *top, "student-teacher").item() == pytest.approx(
        (q * (q / p).log()).sum().item(), rel=1e-4
    )
    assert distillation_loss(p.log()[None], *top, "teacher-student").item() == pytest.approx(0, abs=1e-6)


def test_slots_are_halved_when_memory_runs_out(encoder, monkeypatch):
    model, tried = teacher(encoder()), []
    asked = requests(model.assistants[0])
    expected = model.decode(asked)

    def small_memory(model, slots, *rest):
        tried.append(slots)
        if slots > 4:
            raise torch.OutOfMemoryError
        return new_memory(model, slots, *rest)

    monkeypatch.setattr("uqg_ray.qg.decoding.new_memory", small_memory)
    assert_same(model.decode(asked), expected)
    assert sorted(set(tried)) == [3, 6, 13]


class NoWaiting(TorchDispatchMode):
    """Refuses what a CUDA graph can't hold: reading a value, a shape that depends on one, or host data."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        waits = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(operation.tags)
        if operation is torch.ops.aten.index.Tensor:  # only a mask makes its shape depend on data
            waits = any(index is not None and index.dtype == torch.bool for index in arguments[1])
        assert not waits, operation
        assert "lift_fresh" not in str(operation), operation
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("routing", ["discriminator", "random", "frequency"])
def test_a_static_step_never_waits_and_works_in_place(encoder, routing):
    model = teacher(encoder(), routing=routing, penalties=Penalties(shortlist=True))
    asked = requests(model.assistants[0])
    with torch.no_grad():
        batch = _Batch(model, asked, Columns(model.assistants, model.penalties, asked), 4, static=True)

        def addresses():
            caches = [tensor for memory in batch.memories for tensor in (*memory.cache, memory.starts)]
            return [tensor.data_ptr() for tensor in (*batch.state.tensors(), *caches)]

        before = addresses()
        batch.admit([0, 1, 2])
        with NoWaiting():
            for _ in range(9):
                batch.step()
        assert len(batch.retire()) == 3
        batch.admit([3, 4, 5, 6])
    assert addresses() == before


def test_slots_follow_the_free_memory(encoder):
    model = teacher(encoder())
    asked = requests(model.assistants[0])
    slots = [model.slots_within(free, asked, 100) for free in (0, 10 << 20, 20 << 20, 80 << 30)]
    assert slots[0] == 1 < slots[1] == slots[2] // 2 < slots[3] == 4096
    assert Teacher(model.assistants[:1]).slots_within(10 << 20, asked, 100) > 2 * slots[1]


def test_the_discriminator_reads_a_window_once_for_all_its_answers(encoder):
    model, rows = teacher(encoder()), []
    model.discriminator.encoder.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    model.decode(requests(model.assistants[0])[:2])
    assert rows[:2] == [1, 2]  # the window, then the two questions' first step


@pytest.mark.skipif(not uses_int8("int8", best_device()), reason="needs a CPU with AVX2")
def test_int8_starts_most_questions_as_fp32_does(encoder):
    exact, fast = generator(encoder()), generator(encoder()).for_decoding("int8")
    assert isinstance(fast.encoder.layers[0].up, Int8Linear)
    said = [Teacher([model], penalties=NO_PENALTIES).decode(requests(exact)) for model in (exact, fast)]
    assert sum(one.top_ids[0] == other.top_ids[0] for one, other in zip(*said, strict=True)) >= 10


def test_log_probs_taken_in_parts_have_the_plain_values_and_gradient():
    torch.manual_seed(0)
    logits, ids = torch.randn(7, 100_000, requires_grad=True), torch.randint(5, (7, 3))
    weights = torch.randn(7, 3)
    ours, plain = log_probs_of(logits, ids), logits.log_softmax(-1).gather(-1, ids)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits, weights)[0] for each in (ours, plain)))
