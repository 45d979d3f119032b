"""Fixtures: toy files, settings that make any recipe tiny, and one finished run."""

import json
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import uqg_ray
from tests.toy_annotators import TAG_OF, build_spacy, build_stanza, toy_paragraphs
from tests.toy_models import PARAGRAPHS, toy_rows
from uqg_ray.datasets.schemas import EXAMPLES

TOY_PROMPTS = {
    "lm.examples": [],
    "lm.window": "paragraph",
    "lm.own_answers": False,
    "lm.filter": "contains",
    "lm.ask": "{context} A: {answer} Q:",
    "lm.check": "{context} Q: {question} A:",
}


def published(folder):
    """A run's questions, by id, checked for doubles and for their spans."""
    rows = pq.read_table(Path(folder, "questions")).to_pylist()
    for row in rows:
        for text, start in zip(*row["answers"].values(), strict=True):
            assert row["context"][start : start + len(text)] == text
    assert len({row["id"] for row in rows}) == len(rows) > 0
    return {row["id"]: row for row in rows}


def write_lines(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    return str(path)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A corpus with one duplicate, labels, and gold questions on the corpus's first paragraph."""
    folder = tmp_path_factory.mktemp("files")
    documents = [{"id": f"doc-{i}", "title": f"Title {i}", "text": text} for i, text in enumerate(PARAGRAPHS)]

    def questions(paragraphs):
        return [{name: row[name] for name in EXAMPLES.names} for row in toy_rows(paragraphs)]

    return {
        "corpus": write_lines(folder / "corpus.jsonl", [*documents, documents[3] | {"id": "again"}]),
        "labels": write_lines(folder / "labels.jsonl", questions(toy_paragraphs(30, seed=1))),
        "gold": write_lines(folder / "gold.jsonl", questions(PARAGRAPHS[:1])),
    }


@pytest.fixture(scope="session")
def stanza_model(tmp_path_factory):
    return build_stanza(tmp_path_factory.mktemp("stanza")).model


@pytest.fixture(scope="session")
def spacy_model(tmp_path_factory):
    return build_spacy(tmp_path_factory.mktemp("spacy")).model


@pytest.fixture(scope="session")
def tiny(encoder, language_model, stanza_model):
    """Settings that put tiny models, and sizes and rates that suit them, in place of a recipe's."""

    def tiny(family):
        settings = {
            "precision": "fp32",
            "shard_contexts": 20,
            "corpus.min_words": 3,
            "annotator.model": stanza_model,
            "lm.model": language_model,
            "questions.min_score": 0,
        }
        for part in ("assistants.copy", "assistants.lm", "discriminator", "teacher", "questions"):
            settings[f"{part}.answers"] = 3
        schedule = {
            "epochs": 1,
            "min_steps": 100,
            "batch_size": 8,
            "learning_rate": 4e-3,
            "warmup": 0.1,
            "dropout": 0,
            "train_embeddings": True,
        }
        for part in ("assistants.copy", "assistants.lm", "discriminator", "student", "reader"):
            settings |= {f"{part}.model": encoder(family), f"{part}.training": schedule}
        return settings | {"reader.finetuning": schedule, "round_trip.training": schedule}

    return tiny


@pytest.fixture(scope="session")
def toy_spacy(spacy_model):
    return {"annotator.kind": "spacy", "annotator.model": spacy_model}


@pytest.fixture(scope="session")
def run(tmp_path_factory, files, tiny):
    """The folder and the result of the `cluster` recipe, with labels. Copy the folder to change it."""
    folder = tmp_path_factory.mktemp("cluster")
    # The toy Stanza has no parser, and the toy first reader knows little.
    settings = tiny("roberta") | TOY_PROMPTS | {"annotator.parse": False, "round_trip.min_score": 0.02}
    inputs = {"corpus": files["corpus"], "labels": files["labels"], "eval": files["gold"]}
    return folder, uqg_ray.run(folder, recipe="cluster", set=settings, **inputs)


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    """Random ones, in GloVe's format."""
    rng, file = random.Random(0), tmp_path_factory.mktemp("vectors") / "vectors.txt"
    words = dict.fromkeys([*map(str.lower, TAG_OF), "who", "when", "where"])
    lines = (" ".join([word, *(f"{rng.gauss(0, 1):.3f}" for _ in range(12))]) for word in words)
    file.write_text("\n".join(lines), encoding="utf-8")
    return str(file)
