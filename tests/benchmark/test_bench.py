import subprocess
import sys
from dataclasses import replace

import pytest

from uqg_ray.benchmark import ours
from uqg_ray.benchmark.comparisons import Bench
from uqg_ray.benchmark.models import random_models
from uqg_ray.benchmark.workload import TOKENS, as_row, sample_paragraphs, targets_in
from uqg_ray.pipeline.recipe_files import load_recipe
from uqg_ray.qg.learners import AssistantLearner

TARGETS = targets_in(sample_paragraphs())


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    encoder = {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 1, "vocab_size": 5000}
    return random_models(tmp_path_factory.mktemp("models"), d_ff=24, d_kv=2, num_decoder_layers=1, **encoder)


def test_every_question_has_the_common_length(models):
    asked = ours.asking(ours.teacher(models["base"]))(TARGETS[:20])
    assert {len(decoded.top_ids) for _, decoded in asked} == {TOKENS}
    learner = AssistantLearner(ours.generator(models["default"]))
    assert len(learner(*learner.collate([as_row(target) for target in TARGETS[:20]]))) == 20 * TOKENS


@pytest.mark.parametrize("name", ["quick", "cpu", "cluster"])
def test_it_times_the_shortcuts_that_the_recipes_take(name):
    recipe = load_recipe(name)
    assert replace(recipe.layout, question_tokens=1 + TOKENS) == ours.LAYOUT
    assert (recipe.penalties, recipe.inference) == (ours.PENALTIES, "int8")


def test_every_comparison_runs(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)  # its converter needs a real T5's tokenizer
    comparisons = list(Bench(models, TARGETS, scale=1 / 32).comparisons())
    assert {c["target"] for c in comparisons} == {200, 8, 3, 2, 0.6, 2.5, None}
    assert all(c["ratio"] == c["ours"] / c["theirs"] > 0 for c in comparisons)


def test_it_imports_where_only_torch_and_transformers_are_installed():
    absent = "sys.modules.update(dict.fromkeys(['ray', 'deepspeed', 'pyarrow', 'pandas', 'stanza', 'ijson']))"
    code = f"import sys; {absent}; import uqg_ray.cli, uqg_ray; print(uqg_ray.bench.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "bench"
