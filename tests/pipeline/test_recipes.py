import pytest

from uqg_ray.errors import UserError
from uqg_ray.pipeline.folder import RunFolder
from uqg_ray.pipeline.recipe_files import as_table, load_recipe
from uqg_ray.pipeline.trained import model_recipe


@pytest.mark.parametrize("name", ["quick", "cpu", "paper", "cluster"])
def test_a_stored_recipe_is_the_recipe(name):
    assert load_recipe(as_table(load_recipe(name))) == load_recipe(name)


def test_the_paper_recipe_has_none_of_our_shortcuts():
    paper = load_recipe("paper")
    assert (paper.layout.attention, paper.layout.window, paper.annotator.kind) == (
        "full",
        "paragraph",
        "stanza",
    )
    assert (paper.lm.examples, paper.lm.filter, paper.student.start_from) == ((), "exact", "")
    assert (paper.penalties.repeat, paper.penalties.ramp_tokens, paper.teacher.top_k) == (1.5, 15, 10)


def test_a_file_changes_only_what_it_names_and_finds_paths_beside_it(tmp_path):
    (tmp_path / "mine").mkdir()
    text = 'extends = "cpu"\r\n[reader]\r\nmodel = "mine"\r\ntraining.epochs = 3\r\n'
    (tmp_path / "recipe.toml").write_bytes(text.encode("utf-8-sig"))
    recipe = load_recipe(tmp_path / "recipe.toml", ["questions.contexts=all", "lm.filter=exact"])
    assert (recipe.reader.model, recipe.reader.training.epochs) == (str(tmp_path / "mine"), 3)
    assert recipe.reader.training.learning_rate == load_recipe("cpu").reader.training.learning_rate
    assert (recipe.questions.contexts, recipe.lm.filter) == (None, "exact")


def test_another_kind_of_annotator_brings_its_own_model():
    assert load_recipe("quick", ["annotator.kind=spacy"]).annotator.model == "en_core_web_sm"
    assert load_recipe("quick", ["annotator.model=mine", "annotator.kind=spacy"]).annotator.model == "mine"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[assistants.lm.training]\nepoch = 2", "assistants.lm.training.epoch; did you mean epochs"),
        ('extends = "recipe.toml"', "extends itself"),
        ("seed = ", "cannot be read"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_recipe(tmp_path / "recipe.toml")


def test_naming_a_model_ends_starting_from_an_assistant():
    assert load_recipe("quick").student.start_from == "lm"
    assert load_recipe("quick", ["student.layers=3"]).student.start_from == ""


def test_a_models_recipe_says_nothing_of_how_new_files_are_read(tmp_path):
    stored = load_recipe("cpu", ["corpus.encoding=cp1252", "corpus.text_column=body", "resources.actors=9"])
    RunFolder(tmp_path).begin("run", as_table(stored), [])
    assert load_recipe(model_recipe(tmp_path)) == load_recipe("cpu")
