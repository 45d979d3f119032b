"""What the first release wrote still opens, and none of its stages is redone."""

import json
from pathlib import Path

import pytest

from uqg_ray.identity import digest
from uqg_ray.pipeline.recipe_files import load_recipe
from uqg_ray.pipeline.trained import model_recipe
from uqg_ray.pipeline.workers.rows import annotation_of

RECIPE = json.loads(Path(__file__).with_name("stored").joinpath("format-1-recipe.json").read_text("utf-8"))
FINGERPRINTS = {
    "corpus": "0c1c95c939612484932008c5",
    "annotator": "ac6fab1d82a8310ae485edd9",
    "answers": "f8595c0289681f003b6944e1",
    "cloze": "1bb80363764f672f978f437a",
    "lm": "7845e71037d2747c1bcd823f",
    "layout": "f65593bfb017a3ce495e0011",
    "penalties": "fd913a480c100d5fb2a05578",
}


def test_its_settings_have_the_fingerprints_that_they_had():
    recipe = load_recipe(RECIPE)
    assert {part: digest(getattr(recipe, part)) for part in FINGERPRINTS} == FINGERPRINTS
    assert digest(recipe.reader.training) == "3b70886da7faa0160eeb30b2"
    assert (recipe.inference, recipe.checks_questions, recipe.reader.seeds) == ("auto", False, ())


@pytest.mark.parametrize("change", ["annotator.parse=true", "answers.terms=['mill']", "lm.own_answers=true"])
def test_a_setting_that_it_lacked_counts_once_it_is_changed(change):
    part = change.partition(".")[0]
    assert digest(getattr(load_recipe(RECIPE, [change]), part)) != FINGERPRINTS[part]


def test_its_annotations_have_no_links():
    row = {"sentences": [{"start": 0, "end": 4, "label": ""}], "entities": [], "phrases": [], "tags": []}
    assert (annotation_of(row).sentences, annotation_of(row).links) == ([(0, 4, "")], [])


def test_its_reader_is_anchored_when_fine_tuned_elsewhere(tmp_path):
    (tmp_path / "recipe.json").write_text(json.dumps(RECIPE))
    assert load_recipe(RECIPE).reader.finetuning.anchor == 0
    assert load_recipe(model_recipe(tmp_path)).reader.finetuning.anchor == 64
