import json
from collections import Counter
from pathlib import Path

import pytest

import uqg_ray
from uqg_ray.datasets.qa_files import read_examples
from uqg_ray.datasets.schemas import EXAMPLES
from uqg_ray.datasets.shards import read_rows, store_rows
from uqg_ray.identity import text_digest
from uqg_ray.pipeline.workers.drawing import Sample, draw
from uqg_ray.pipeline.workers.overlap import DropOverlap
from uqg_ray.pipeline.workers.rows import CONTEXTS
from uqg_ray.storage import Location


def test_samples_are_seeded_disjoint_free_of_duplicates_and_range_over_the_corpus(tmp_path):
    root = Location.of(tmp_path)
    rows = [{"id": text_digest(str(i % 1000)), "position": i, "wiki": False} for i in range(1200)]
    documents = store_rows(root, "documents", rows, CONTEXTS, 100)

    def positions(seed, **samples):
        drawn, distinct, _ = draw(root, documents, samples, seed, 16)
        assert distinct == 1000
        return {
            name: sorted(row["position"] for row in read_rows(root, shards)) for name, shards in drawn.items()
        }

    drawn = positions(0, one=Sample(0, 200), other=Sample(0.5, 200), everything=Sample(0, None))
    assert drawn["everything"] == list(range(1000))
    assert len({*drawn["one"], *drawn["other"]}) == 400
    assert {position // 100 for position in drawn["one"]} == set(range(10))
    assert (
        positions(0, other=Sample(0.5, 200))["other"]
        == drawn["other"]
        != positions(1, other=Sample(0.5, 200))["other"]
    )


@pytest.mark.parametrize(("by_title", "kept"), [(True, ["new"]), (False, ["article", "new"])])
def test_evaluation_paragraphs_and_wiki_articles_are_kept_from_the_reader(tmp_path, by_title, kept):
    root, text = Location.of(tmp_path), " ".join(f"word{i}" for i in range(60))
    gold = store_rows(root, "gold", [{"id": "1", "title": "Salt_%26_Iron", "context": text}], EXAMPLES, 10)
    rows = [
        {"id": "edited", "title": "", "context": text.replace("word30", "(thirty)").upper()[:300]},
        {"id": "article", "title": "Salt & Iron", "context": "Another paragraph of it."},
        {"id": "new", "title": "", "context": "Nothing in common but word1 word2."},
    ]
    worker = DropOverlap(root=root, gold=gold, gold_digests=[], by_title=by_title)
    assert [row["id"] for row in worker.map(rows, Counter())] == kept


def test_the_bundled_sample_is_whole_and_its_questions_are_on_other_paragraphs():
    sample, dropped = Path(uqg_ray.__file__).with_name("sample"), Counter()
    paragraphs = {row["context"] for row in uqg_ray.contexts(sample / "corpus.jsonl")}
    questions = list(read_examples(str(sample / "questions.json"), dropped))
    assert (len(paragraphs), len(questions), dropped) == (120, 60, {})
    assert paragraphs.isdisjoint(row["context"] for row in questions)
    assert "language model" in json.loads((sample / "questions.json").read_text("utf-8"))["note"]
