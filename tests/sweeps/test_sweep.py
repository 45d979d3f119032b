"""Sweeps through real Ray, with BiDAF, which is quick to start."""

import csv
import json

import pyarrow.parquet as pq
import pytest

import uqg_ray
from tests.toy_annotators import toy_paragraphs
from tests.toy_runs import published, write_lines

pytestmark = pytest.mark.usefixtures("ray")

SWEEP = """
about = "A test."
folds = 2

[variants]
"=labels" = { pretrain = false }
both = {}
broken = { labels = 0, questions.min_score = 1, cloze.min_words = 50 }

[[questions]]
text = "Does it help?"
of.variant = "both"
over.variant = "=labels"

[[published]]
when.variant = "both"
f1 = { gold = 12.5, elsewhere = 30 }
"""


@pytest.fixture
def small(toy_spacy, vectors):
    schedule = {"epochs": 1, "min_steps": 40, "batch_size": 16, "learning_rate": 1e-2, "dropout": 0}
    sizes = {"vectors": vectors, "hidden": 8, "character_width": 4, "tag_width": 4}
    settings = {"reader.bidaf": sizes, "reader.training": schedule, "reader.finetuning": schedule}
    return toy_spacy | settings | {"questions.strategy": "copy", "corpus.min_words": 3}


def test_trials_share_their_stages_and_a_grown_grid_runs_only_its_new_points(files, small, tmp_path):
    (tmp_path / "sweep.toml").write_text(SWEEP)
    out = tmp_path / "out"
    inputs = {"corpus": files["corpus"], "labels": files["labels"], "eval": files["gold"], "recipe": "bidaf"}
    inputs["set"] = small | {"resources.monitors.tensorboard.output_path": str(tmp_path / "board")}

    def trained():
        return {file: file.stat().st_mtime_ns for file in out.glob("stages/*/*/trained.json")}

    first = uqg_ray.sweep(tmp_path / "sweep.toml", out, grid={"variant": ["both", "broken"]}, **inputs)
    before = trained()
    assert sorted(file.parts[-3] for file in before) == ["finetuned", "finetuned", "reader"]
    assert first.failed
    assert "Failed: broken, fold=0: the questions stage yielded no rows" in first.summary
    assert any((tmp_path / "board").glob("reader-*/events.*"))

    result = uqg_ray.sweep(tmp_path / "sweep.toml", out, **inputs)
    assert before.items() < trained().items()
    assert "With one seed, the intervals leave out" in result.summary
    assert len(trained()) == 5
    assert pq.read_table(out / "results.parquet").to_pylist() == result.rows
    statuses = {(row["variant"], row["eval"]): row["status"] for row in result.rows}
    assert [statuses[key] for key in [("both", "gold"), ("broken", "gold"), ("both", "elsewhere")]] == [
        "done",
        "failed",
        "not run",
    ]
    with (out / "results.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["variant"] == "'=labels"

    row = next(row for row in result.rows if (row["variant"], row["eval"]) == ("both", "gold"))
    scores = uqg_ray.evaluate(files["gold"], predictions=out / f"predictions/{row['trial']}/gold.json")
    assert (row["f1"], row["published_f1"]) == (scores["f1"], 12.5)
    assert [found["where"] for found in result.verdicts] == ["gold", "held-out labels"]
    assert (out / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_label_free_reader_learns_to_abstain_from_synthetic_questions(files, small, tmp_path):
    articles = [{"id": str(n), "text": "\n\n".join(toy_paragraphs(5, seed=100 + n))} for n in range(30)]
    corpus, out = write_lines(tmp_path / "corpus.jsonl", articles), tmp_path / "out"
    uqg_ray.run(
        out,
        corpus=corpus,
        eval=files["gold"],
        recipe="bidaf",
        set=small | {"unanswerable.share": 0.3},
        until="reader",
    )
    rows = published(out).values()
    assert sum(not row["answers"]["text"] for row in rows) / len(rows) == pytest.approx(0.3, abs=0.06)
    assert len({row["strategy"] for row in rows}) == 4
    figures = json.loads((out / "stages/reader/manifest.json").read_text())["figures"]
    assert figures["held_out_rows"] > 20
    assert (
        json.loads((out / "reader/config.json").read_text())["no_answer_threshold"]
        == figures["no_answer_threshold"]
        != 0
    )
    assert uqg_ray.evaluate(files["gold"], model=out, always_answer=True)["total"] > 0
    assert set(uqg_ray.ask("Who moved?", model=out, text=articles[0]["text"])) >= {"answer", "confidence"}
