"""The recipes, through real Ray, DeepSpeed and Stanza."""

import json
import os
import shutil
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq
import pytest
from transformers import AutoModelForQuestionAnswering

import uqg_ray
from tests.toy_models import PARAGRAPHS
from uqg_ray.cli import main
from uqg_ray.datasets.schemas import QUESTIONS
from uqg_ray.datasets.shards import read_rows
from uqg_ray.pipeline.folder import RunFolder
from uqg_ray.words import holds

pytestmark = pytest.mark.usefixtures("ray")


def questions_in(folder, strategy):
    """The published questions, checked against what every question must be."""
    table = pq.read_table(Path(folder, "questions"))
    assert table.schema.equals(QUESTIONS)
    rows = table.to_pylist()
    assert (
        len(rows)
        == len({row["id"] for row in rows})
        == len({(row["context"], row["question"]) for row in rows})
        > 0
    )
    for row in rows:
        [text], [start] = row["answers"]["text"], row["answers"]["answer_start"]
        assert row["context"][start : start + len(text)] == text
        assert row["question"].endswith("?")
        assert row["question"][0].isupper()
        assert not holds(row["question"], text)
        assert 0 < row["score"] <= 1
        number = PARAGRAPHS.index(row["context"])
        assert (row["doc_id"], row["title"], row["strategy"]) == (
            f"doc-{number}",
            f"Title {number}",
            strategy,
        )
    return {row["id"]: row["question"] for row in rows}


def manifests(folder):
    return {file.parent.name: file.stat().st_mtime_ns for file in Path(folder).glob("stages/*/manifest.json")}


def test_the_cluster_recipe_runs_through(run, files):
    folder, result = run
    assert len(questions_in(folder, "student")) == result.questions
    assert result.metrics == json.loads((folder / "metrics.json").read_text())
    for reader in ("reader", "finetuned"):
        AutoModelForQuestionAnswering.from_pretrained(folder / reader)
        assert result.metrics[reader]["gold"] == uqg_ray.evaluate(files["gold"], model=folder / reader)

    stages = RunFolder(folder)
    assert stages.manifest("contexts").dropped == {"duplicate": 1}
    assert 0 < stages.manifest("lm-seeds").figures["yield"] < 1
    assert stages.manifest("discriminator").figures["accuracy_by_prefix_length"]["2"]["prefixes"] > 0
    taught = list(read_rows(stages.root, stages.manifest("teacher").shards))
    assert {speaker for row in taught for speaker in row["speakers"]} == {-1, 0, 1}
    assert {len(top) for row in taught for top in row["top_probs"]} == {10}
    learnt_from = {row["context"] for row in read_rows(stages.root, stages.manifest("reader-data").shards)}
    assert PARAGRAPHS[0] not in learnt_from
    assert stages.manifest("reader-data").dropped["paragraph is in an evaluation file"] > 0
    checked = list(read_rows(stages.root, stages.manifest("round-trip").shards))
    passed = sum(row["round_trip"] >= 0.02 for row in checked)
    assert stages.manifest("reader").rows - stages.manifest("reader-seeds").rows == passed < len(checked)


def test_the_same_run_again_redoes_nothing_even_after_a_move(run, tmp_path, capsys):
    folder = shutil.copytree(run[0], tmp_path / "moved")
    before = manifests(folder)
    shutil.rmtree(folder / "student")
    assert main(["run", "--out", str(folder)]) == 0
    assert manifests(folder) == before
    assert (folder / "student/model.safetensors").exists()
    printed = capsys.readouterr().out
    assert f"{run[1].questions} questions" in printed
    assert "reader on gold: F1" in printed
    assert str(folder / "reader") in printed


def test_a_changed_setting_redoes_only_what_depends_on_it_and_a_failure_loses_nothing(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "changed")
    before, questions = manifests(folder), questions_in(folder, "student")
    with pytest.raises(uqg_ray.UserError, match=r"questions stage yielded no rows \(.*score below min_score"):
        uqg_ray.run(folder, set=["questions.min_score=1"])
    assert questions_in(folder, "student") == questions

    uqg_ray.run(folder, set=["questions.min_score=0", "questions.answers=1"], until="questions")
    assert {stage for stage, time in manifests(folder).items() if time != before[stage]} == {"questions"}
    assert questions_in(folder, "student").items() < questions.items()
    made_from_the_old_questions = ("reader", "finetuned", "metrics.json")
    assert not any((folder / name).exists() for name in made_from_the_old_questions)


def test_a_new_threshold_keeps_the_round_trip_and_a_dry_run_says_so(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "changed")
    before = {file: file.stat().st_mtime_ns for file in folder.rglob("*")}
    plan = uqg_ray.run(folder, set={"round_trip.min_score": 0}, dry_run=True).plan
    assert {file: file.stat().st_mtime_ns for file in folder.rglob("*")} == before
    assert (plan["first-reader"], plan["round-trip"]) == ("done before", "would run")
    assert "GB free" in plan["disk"]
    assert "CPUs" in plan["cluster"]

    before = manifests(folder)
    uqg_ray.run(folder, set={"round_trip.min_score": 0}, until="round-trip")
    assert {stage for stage, time in manifests(folder).items() if time != before[stage]} == {"refined"}


def test_a_first_dry_run_makes_no_folder(files, tiny, tmp_path):
    plan = uqg_ray.run(
        tmp_path / "new",
        corpus=files["corpus"],
        set=tiny("bert") | {"annotator.kind": "stanza"},
        dry_run=True,
    ).plan
    assert plan["documents"] == plan["metrics"] == "would run"
    assert not (tmp_path / "new").exists()


def test_one_generator_learns_from_both_kinds_of_seed_and_no_teacher_is_made(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "mixed")
    mixed = {"assistants.both.mix": {"lm": 0.8, "copy": 0.2}, "questions.strategy": "both-assistant"}
    uqg_ray.run(folder, set=mixed, until="questions")
    stages = RunFolder(folder).finished()
    assert {"teacher", "discriminator", "lm-assistant"}.isdisjoint(stages)
    assert manifests(folder)["lm-seeds"] == manifests(run[0])["lm-seeds"]
    assert questions_in(folder, "both-assistant")


def test_a_students_folder_asks_the_same_whatever_the_shards_actors_and_batches(run, files, tmp_path):
    student = shutil.copytree(run[0] / "student", tmp_path / "student")
    settings = {"shard_contexts": 100, "resources.slots": 3}
    uqg_ray.generate(files["corpus"], tmp_path / "out", model=student, set=settings)
    assert questions_in(tmp_path / "out", "student") == questions_in(run[0], "student")


def test_the_teacher_asks_up_to_a_limit(run, files, tmp_path):
    with mock.patch(
        "uqg_ray.distributed.session.ray_session", side_effect=AssertionError("a look needs no Ray")
    ):
        result = uqg_ray.generate(files["corpus"], tmp_path, model=run[0], strategy="teacher", limit=7)
    assert len(result.examples) == 7
    assert len(questions_in(tmp_path, "teacher")) == 7


def test_a_reader_trains_on_a_runs_questions(run, files, tmp_path):
    uqg_ray.train([run[0], files["labels"]], tmp_path, init=run[0])
    labels = RunFolder(run[0]).manifest("labels").rows
    assert RunFolder(tmp_path).manifest("reader").rows == run[1].questions + labels
    assert uqg_ray.evaluate(files["labels"], model=tmp_path)["f1"] > 20


def test_the_paper_recipe_runs_through(files, tiny, tmp_path):
    result = uqg_ray.run(tmp_path, corpus=files["corpus"], recipe="paper", set=tiny("bert"))
    assert len(questions_in(tmp_path, "student")) == result.questions
    assert result.metrics["reader"]["sample"]["total"] == 60
    assert json.loads((tmp_path / "student/config.json").read_text())["layout"]["attention"] == "full"
    assert RunFolder(tmp_path).manifest("lm-seeds").dropped["failed the answerability filter"] > 0


def test_seeds_come_from_a_file_for_a_third_assistant(run, files, tiny, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "three")
    third = {"file": files["labels"], "limit": 20, "start_from": "lm"}
    uqg_ray.run(folder, set={"assistants.own": third, "teacher.routing": "frequency"}, until="teacher")
    stages = RunFolder(folder)
    assert stages.manifest("own-assistant").rows == 20
    assert {
        s for row in read_rows(stages.root, stages.manifest("teacher").shards) for s in row["speakers"]
    } == {-1, 0, 1, 2}


def test_a_broken_file_is_set_aside_whole_and_read_once_it_is_mended(files, spacy_model, tmp_path):
    corpus, lines = tmp_path / "corpus", Path(files["corpus"]).read_text().splitlines()
    corpus.mkdir()
    for name, part in {"a": lines[:10], "b": lines[10:20], "c": [*lines[20:30], "{broken"]}.items():
        (corpus / f"{name}.jsonl").write_text("\n".join(part))
    options = {"strategy": "copy", "set": {"annotator.kind": "spacy", "annotator.model": spacy_model}}
    uqg_ray.generate(corpus, tmp_path / "out", **options)
    documents, first = (
        RunFolder(tmp_path / "out").manifest("documents"),
        questions_in(tmp_path / "out", "copy"),
    )
    assert documents.rows == 20
    assert [reason for reason in documents.dropped if reason.startswith("set aside c.jsonl")]

    (corpus / "c.jsonl").write_text("\n".join(lines[20:30]))
    uqg_ray.generate(corpus, tmp_path / "out", **options)
    assert first.items() < questions_in(tmp_path / "out", "copy").items()


def test_an_empty_corpus_gets_one_line(spacy_model, tmp_path, capsys):
    (tmp_path / "empty.txt").write_text("History.\n\n")
    annotator = ["--set", "annotator.kind=spacy", "--set", f"annotator.model={spacy_model}"]
    command = [
        "generate",
        "--strategy",
        "copy",
        "--corpus",
        str(tmp_path / "empty.txt"),
        "--out",
        os.fspath(tmp_path / "out"),
    ]
    assert main([*command, *annotator]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "the corpus is empty" in line
