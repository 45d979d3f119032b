"""A user's mistake ends in status 2 and one line, before Ray starts or anything is written."""

import json
import shlex
import shutil

import pytest

from uqg_ray.cli import main


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys, files, encoder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def refusal(command):
        before = sorted(tmp_path.rglob("*"))
        words = shlex.split(command.format(**files, bert=encoder(), roberta=encoder("roberta")))
        capsys.readouterr()
        assert main(words) == 2
        printed = capsys.readouterr()
        assert (printed.out, sorted(tmp_path.rglob("*"))) == ("", before)
        [line] = printed.err.splitlines()
        return line

    return refusal


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run", "--out"),
        ("run --out run --corpus nowhere", "nowhere: no such file"),
        ("run --out run --eval nowhere.json", "nowhere.json: no such file"),
        ("run --out run --labels nowhere.json", "nowhere.json: no such file"),
        ("run --out run --recipe quik", "unknown recipe quik"),
        ("run --out run --set reader.trainig.epochs=2", "reader.trainig; did you mean training?"),
        ("run --out run --set teacher.routing=coin", "teacher.routing"),
        ("run --out run --set student.training.epochs=0", "above 0"),
        ("run --out run --set student.start_from=nobody", "'nobody'"),
        ("run --out run --set assistants.cpy.contexts=5", "no assistant cpy"),
        ("train --out run --data .", "no Parquet files"),
        ("run --out run --set seed", "KEY=VALUE"),
        ("run --out run --encoding klingon", "unknown encoding klingon"),
        ("run --out run --until tea", "unknown stage tea"),
        ("run --out run --set assistants.copy.model=nobody/nothing", "unknown model nobody/nothing"),
        ("run --out run --set assistants.copy.model=./nothing", "unknown model ./nothing"),
        (
            "fetch --set assistants.copy.model={bert} --set discriminator.model={roberta}",
            "different vocabularies",
        ),
        ("generate --corpus {corpus} --out run", "needs --model"),
        ("generate --corpus {corpus} --out run --model nowhere", "not the folder of a run"),
        ("generate --corpus {corpus} --out run --strategy guess", "unknown strategy guess"),
        (
            "generate --corpus {corpus} --out run --strategy lm --set lm.model={bert}",
            "not a causal language model",
        ),
        ("train --data {labels} --out run --init nobody/nothing", "unknown model nobody/nothing"),
        ("status nowhere", "not a run folder"),
        ("report nowhere", "not a run folder"),
        ("ask --model {bert} --context nowhere.txt Who?", "nowhere.txt: no such file"),
        ("train --data {labels} --out run --recipe bidaf", "needs word vectors"),
        ("run --out run --set questions.strategy=guess", "questions.strategy must be one of"),
        ("sweep tabel-3 --out run", "unknown sweep tabel-3"),
        ("sweep own-labels --out run", "give --labels"),
        ("sweep own-labels --out run --labels {labels} --grid seeed=[1,2]", "did you mean seed?"),
        ("sweep own-labels --out run --labels {labels} --grid seed=1", "must be a list"),
        ("sweep figure-5 --out run --corpus {corpus} --labels {labels} --eval {gold}", "asks for 128 labels"),
        ("sweep own-labels --out run --labels {labels}", "give --corpus"),
        (
            "sweep own-labels --out run --labels {labels} --recipe quick --model {bert}",
            "may have seen the labels",
        ),
        ("evaluate {gold}", "either a model or predictions"),
        ("evaluate {gold} --model {bert}", "not a trained reader"),
        ("evaluate nowhere.json --model {bert}", "nowhere.json: no such file"),
    ],
)
def test_the_line_names_the_cause(refusal, command, cause):
    assert cause in refusal(command)


def test_a_folder_that_is_not_this_commands_is_left_alone(refusal, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")
    assert "not a run folder" in refusal("run --out mine")
    assert "not a run folder" in refusal("run --out mine/notes.txt")
    (tmp_path / "mine/uqg-run.json").write_text(json.dumps({"format": 1, "command": "run"}))
    assert "holds the output of `uqg run`" in refusal("generate --corpus {corpus} --out mine --strategy copy")
    (tmp_path / "mine/uqg-run.json").write_text(json.dumps({"format": 2, "command": "run"}))
    assert "newer" in refusal("run --out mine")


def test_predictions_for_other_questions_are_not_scored_as_zero(refusal, tmp_path):
    (tmp_path / "said.json").write_text('{"elsewhere": "Oslo"}')
    assert "no id in said.json" in refusal("evaluate {gold} --predictions said.json")


def test_a_model_without_its_tokenizer_is_refused(refusal, encoder, tmp_path):
    shutil.copytree(encoder(), tmp_path / "half", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    assert "it has no tokenizer" in refusal("train --data {labels} --out run --init half")
