import os
import signal
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.toy_models import toy_rows
from uqg_ray.datasets.shards import read_rows, store_rows
from uqg_ray.distributed.batches import batches
from uqg_ray.distributed.resources import Resources
from uqg_ray.errors import UserError
from uqg_ray.learning import Schedule
from uqg_ray.pipeline.folder import Manifest, RunFolder
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.runner import Runner
from uqg_ray.pipeline.workers.learners import NewGenerator, NewReader, Pretrained
from uqg_ray.pipeline.workers.rows import SEEDS
from uqg_ray.qa.windows import WindowSettings
from uqg_ray.qg.layout import Layout

pytestmark = pytest.mark.usefixtures("ray")

ROWS = toy_rows()[:21]  # the last batch of an epoch has one row, and so none for a second worker
SCHEDULE = Schedule(epochs=2, batch_size=5, learning_rate=3e-3, train_embeddings=True)
STEPS = 10


@dataclass(frozen=True)
class Mortal(NewGenerator):
    """While the file `trap` exists, the worker is stopped after it has made seven batches."""

    trap: str = ""

    def __call__(self):
        learner, trap, made = super().__call__(), Path(self.trap), []
        collate = learner.collate

        def fatal(rows):
            made.append(rows)
            if len(made) > 7 and trap.is_file():
                if trap.read_text() == "kill":
                    trap.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
                raise UserError("stopped for the test")
            return collate(rows)

        learner.collate = fatal
        return learner


@pytest.fixture
def train(encoder, tmp_path):
    def train(**resources):
        folder = RunFolder(tmp_path / "run")
        data = Manifest(rows=len(ROWS), shards=store_rows(folder.root, "data", ROWS, SEEDS, 8))
        learner = Mortal(Pretrained.named(encoder()), Layout(), trap=str(tmp_path / "trap"))
        with Runner(folder, Recipe(precision="fp32", resources=Resources(**resources))) as runner:
            manifest = runner.train("model", learner, data, SCHEDULE)
        assert {path.name for path in (tmp_path / "run" / manifest.model).parent.iterdir()} == {
            "model",
            "trained.json",
        }
        return manifest.figures, load_file(tmp_path / "run" / manifest.model / "model.safetensors")

    return train


@pytest.fixture(scope="module")
def assert_as_plain_torch(encoder, tmp_path_factory):
    root = RunFolder(tmp_path_factory.mktemp("plain")).root
    learner, losses = NewGenerator(Pretrained.named(encoder()), Layout())(), []
    optimizer = learner.optimizer(SCHEDULE)
    shards = store_rows(root, "data", ROWS, SEEDS, 8)
    order = batches(shards, lambda some: read_rows(root, some), learner.length, SCHEDULE.batch_size, seed=0)
    for step, batch in enumerate(islice(order, STEPS)):
        loss = learner(*learner.collate(batch)).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learner.parameters(), SCHEDULE.clip)
        optimizer.param_groups[0]["lr"] = SCHEDULE.rate(step, STEPS)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())

    def check(figures, weights):
        assert figures["losses"] == pytest.approx(losses, abs=2e-4)
        # A key's bias has no true gradient, and Adam blows its rounding errors up.
        expected = {k: v for k, v in learner.model.state_dict().items() if not k.endswith("key_value.bias")}
        torch.testing.assert_close({name: weights[name] for name in expected}, expected, atol=3e-4, rtol=0)

    return check


def test_one_worker_equals_plain_torch_though_it_is_killed(train, assert_as_plain_torch, tmp_path):
    (tmp_path / "trap").write_text("kill")
    figures, weights = train(checkpoint_seconds=0)
    assert figures["resumed_at_step"] == 7
    assert_as_plain_torch(figures, weights)


@pytest.mark.parametrize("zero_stage", [0, 3])
def test_two_workers_equal_one_and_a_zero_3_export_has_its_weights(train, assert_as_plain_torch, zero_stage):
    figures, weights = train(train_workers=2, zero_stage=zero_stage)
    assert figures["workers"] == 2
    assert_as_plain_torch(figures, weights)


@pytest.mark.parametrize(("first", "then"), [((2, 3), (1, 1)), ((2, 2), (1, 3))])
def test_a_checkpoint_opens_with_another_worker_count_and_zero_stage(
    train, assert_as_plain_torch, tmp_path, first, then
):
    (tmp_path / "trap").write_text("raise")
    with pytest.raises(UserError, match=r"^stopped for the test$"):
        train(train_workers=first[0], zero_stage=first[1], checkpoint_seconds=0)
    (tmp_path / "trap").unlink()
    [checkpoint] = tmp_path.glob("run/stages/model/*/checkpoint/*")
    checkpoint.with_name(".half-written.partial").write_bytes(checkpoint.read_bytes()[:100])
    figures, weights = train(train_workers=then[0], zero_stage=then[1])
    assert figures["resumed_at_step"] == 7
    assert_as_plain_torch(figures, weights)


def test_an_epoch_holds_every_row_once():
    rows = [{"id": i} for i in range(103)]
    order = batches([None], lambda _: rows, lambda row: row["id"] % 7, 10, seed=0)
    first, second = ([row["id"] for batch in islice(order, 11) for row in batch] for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(103))
    assert first != second


def test_the_rate_rises_and_falls():
    rates = [replace(SCHEDULE, learning_rate=1, warmup=0.2).rate(step, 10) for step in range(10)]
    assert rates == pytest.approx([0.5, 1, *(n / 9 for n in range(8, 0, -1))])


def test_only_a_reader_that_could_answer_is_drawn_back_to_its_anchor(encoder, tmp_path):
    folder, anchored = RunFolder(tmp_path), replace(SCHEDULE, anchor=3 * len(ROWS))
    data = Manifest.of(store_rows(folder.root, "data", ROWS, SEEDS, 8))
    with Runner(folder, Recipe(precision="fp32", resources=Resources(train_workers=1))) as runner:
        untrained = NewReader(Pretrained.named(encoder()), WindowSettings())
        first = folder.model(runner.train("first", untrained, data, anchored))
        trained = NewReader(first, WindowSettings())
        free, held = (folder.model(runner.train("next", trained, data, s)) for s in (SCHEDULE, anchored))
    assert not untrained().trained_before
    before, free, held = (load_file(model.on_disk() / "model.safetensors") for model in (first, free, held))
    assert not torch.allclose(before["qa_outputs.weight"], free["qa_outputs.weight"], atol=1e-3)
    for name, weight in held.items():
        torch.testing.assert_close(weight, before[name].lerp(free[name], 0.25))
