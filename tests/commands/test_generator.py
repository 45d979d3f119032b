import pickle
import subprocess
import sys

import pytest

import uqg_ray
from tests.processes import PROJECT
from tests.toy_models import PARAGRAPHS
from tests.toy_runs import published


@pytest.fixture(scope="module")
def generator(run):
    return uqg_ray.QuestionGenerator(run[0])


def test_it_asks_what_the_run_asked(generator, run):
    rows = generator(PARAGRAPHS)
    assert {row["id"]: row["question"] for row in rows} == {
        k: row["question"] for k, row in published(run[0]).items()
    }
    assert all(row["context"] == PARAGRAPHS[int(row["doc_id"])] for row in rows)
    assert generator([]) == generator(["", " \n"]) == []


def test_each_given_answer_gets_one_question(generator):
    text = "The new mill was completed in 1907. Ada Voss moved to Oslo in 1907."
    rows = generator([text, text], [["Ada Voss", ("1907", text.rindex("1907"))], "new mill"])
    assert [row["answers"]["answer_start"] for row in rows] == [[36], [62], [4]]
    assert rows[0]["question"].startswith("Who ")
    assert len(generator(text, "Oslo")) == 1
    with pytest.raises(uqg_ray.UserError, match="'Lima' is not in its text"):
        generator([text], ["Lima"])


@pytest.mark.usefixtures("ray")
def test_the_same_object_works_in_map_batches(generator):
    import ray.data

    expected = [row["question"] for row in generator(PARAGRAPHS[:5])]
    assert len(pickle.dumps(generator)) < 50_000
    texts = ray.data.from_items(
        [{"id": number, "text": text} for number, text in enumerate(["", *PARAGRAPHS[:5]])],
        override_num_blocks=1,
    )
    rows = texts.map_batches(generator, batch_size=1).take_all()
    assert [row["question"] for row in rows] == expected
    assert rows[0]["doc_id"] == "1"
    assert rows[0]["answers"]["text"][0] in PARAGRAPHS[0]


def test_it_needs_no_ray(run):
    asking = f"uqg_ray.QuestionGenerator({str(run[0])!r})([{PARAGRAPHS[0]!r}])"
    script = f"import sys, uqg_ray; assert {asking}; assert 'ray' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script], cwd=PROJECT).returncode == 0


def test_help_imports_nothing_heavy():
    script = "import sys; from uqg_ray.cli import _parser; _parser().format_help(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=PROJECT, text=True).split()
    assert {"torch", "ray", "pyarrow", "numpy", "pydantic"}.isdisjoint(modules)
