import hashlib
import http.server
import random
import threading

import pytest

from uqg_ray.datasets import public
from uqg_ray.errors import UserError
from uqg_ray.pipeline.recipe_files import as_table, load_recipe
from uqg_ray.sweeps.design import SHIPPED, Sweep, dotted, load_sweep, trials_of
from uqg_ray.sweeps.labelled import HELD_OUT, Labelled, documents_of
from uqg_ray.sweeps.statistics import estimate, verdict

BASE = as_table(load_recipe())


@pytest.mark.parametrize("name", SHIPPED)
def test_each_figure_and_question_of_a_shipped_sweep_belongs_to_a_trial(name):
    sweep = Sweep(**vars(load_sweep(name)) | {"labels": ["labels.json"]})
    points = [
        t.point for t in trials_of(sweep, as_table(load_recipe(sweep.recipe or "quick", dotted(sweep.set))))
    ]
    wanted = [entry.when for entry in sweep.published] + [
        side for q in sweep.questions for side in (q.of, q.over)
    ]
    assert len(points) >= 3
    assert all(any(when.items() <= point.items() for point in points) for when in wanted)


def test_a_file_names_paths_beside_itself_and_a_misspelt_key_is_refused(tmp_path):
    (tmp_path / "gold.json").touch()
    (tmp_path / "mine.toml").write_text('eval = ["gold.json", "squad"]\ngrid.reader.training.epochs = [1, 2]')
    sweep = load_sweep(tmp_path / "mine.toml")
    assert sweep.eval == [str(tmp_path / "gold.json"), "squad"]
    assert [trial.recipe.reader.training.epochs for trial in trials_of(sweep, BASE)] == [1, 2]
    (tmp_path / "mine.toml").write_text("gird.seed = [1]")
    with pytest.raises(UserError, match="gird: unknown key"):
        load_sweep(tmp_path / "mine.toml")


def test_smaller_label_sets_lie_within_larger_ones(files):
    sweep = Sweep(labels=[files["labels"]], grid={"labels": [4, 0.5, "all"], "split": [0, 1]})
    labelled = Labelled(sweep, {}, "utf-8")
    few, other, half, _, whole, _ = (
        {row["id"] for row in labelled.for_training(t)} for t in trials_of(sweep, BASE)
    )
    assert few < half < whole
    assert (len(few), len(half)) == (4, round(len(whole) / 2))
    assert few != other


def test_folds_share_no_paragraph_and_score_every_label_once(files):
    sweep = Sweep(labels=[files["labels"]], folds=3)
    labelled, scored = Labelled(sweep, {}, "utf-8"), []
    for trial in trials_of(sweep, BASE):
        held_out = labelled.for_scoring(trial)[HELD_OUT]
        assert {row["context"] for row in held_out}.isdisjoint(
            row["context"] for row in labelled.for_training(trial)
        )
        scored += [row["id"] for row in held_out]
    assert sorted(scored) == sorted(row["id"] for row in labelled.protected[HELD_OUT])


def test_verdicts_follow_the_evidence():
    def answers(right, questions, documents):
        rows = [
            {"prediction": "mill" * right(n), "golds": ["mill"], "document": n % documents}
            for n in range(questions)
        ]
        return {"seed": rows}

    def said(ours, theirs, questions, documents):
        return verdict(estimate(answers(ours, questions, documents), answers(theirs, questions, documents)))

    most, half, other_half = (lambda n: n % 7 > 0), (lambda n: n % 2), (lambda n: 1 - n % 2)
    assert said(most, half, 200, 41) == "yes"
    assert said(half, most, 200, 41) == "no, it is worse"
    assert said(half, half, 200, 41).startswith("no, the difference")
    assert said(half, other_half, 21, 21) == said(most, half, 200, 3) == "too few labels to tell"
    assert estimate(answers(half, 200, 41)).mean == 50


def test_a_public_set_is_fetched_once_and_only_if_its_checksum_holds(tmp_path, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"questions")

    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(
            public.PUBLIC_SETS,
            "good",
            public.PublicSet(f"{url}/a.json", hashlib.md5(b"questions").hexdigest()),
        )
        monkeypatch.setitem(public.PUBLIC_SETS, "bad", public.PublicSet(f"{url}/b.json", "0"))
        public.gold_file("good")
        with pytest.raises(UserError, match="checksum differs"):
            public.gold_file("bad")
        server.shutdown()
    assert public.gold_file("good") == str(tmp_path / "a.json")
    assert [file.name for file in tmp_path.iterdir()] == ["a.json"]


def test_with_no_true_difference_few_documents_seldom_give_a_verdict():
    rng, verdicts = random.Random(0), []
    for _ in range(200):
        one, other = (
            {"0": [{"document": n % 5, "prediction": rng.choice("bc"), "golds": ["b"]} for n in range(100)]}
            for _ in range(2)
        )
        verdicts.append(verdict(estimate(one, other)))
    assert verdicts.count("too few labels to tell") >= 184


def test_few_titles_give_way_to_paragraphs_however_they_are_spaced():
    rows = [{"title": "Manual", "context": text} for text in ("One.", "one. ", "Two.")]
    assert len(set(documents_of(rows, 1).values())) == 1
    assert documents_of(rows, 5) == {"One.": "one", "one. ": "one", "Two.": "two"}
