import json
import shutil
from pathlib import Path

import docx
import pytest
import torch

import uqg_ray
from tests.toy_models import fit
from uqg_ray.cli import main
from uqg_ray.learning import Schedule
from uqg_ray.pipeline import trained
from uqg_ray.qa.loading import load_reader
from uqg_ray.qa.windows import WindowSettings

FILLER, FACT, QUESTION = (
    "The stone tower was large.",
    "Zoë Voss founded the old mill.",
    "Who founded the mill?",
)


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    """It finds Zoë Voss wherever she stands in a window."""
    contexts = [
        " ".join([*[FILLER] * n, FACT, *[FILLER] * (7 - n)])[cut:]
        for n in range(1, 8)
        for cut in (0, 4, 10, 16)
    ]
    answers = ({"text": ["Zoë Voss"], "answer_start": [context.index("Zoë")]} for context in contexts)
    rows = [
        {"question": QUESTION, "context": c, "answers": a} for c, a in zip(contexts, answers, strict=True)
    ]
    torch.manual_seed(0)
    reader = load_reader(Path(encoder()), WindowSettings(tokens=48, stride=12))
    fit(reader, rows, Schedule(min_steps=80, learning_rate=5e-3, train_embeddings=True))
    reader.save(folder := tmp_path_factory.mktemp("reader"))
    (folder / "recipe.json").write_text(json.dumps({"reader": {"windows": {"tokens": 48, "stride": 12}}}))
    return folder


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_offsets_point_into_a_long_wrapped_file(model, ending, tmp_path, capsys):
    text = (
        " ".join([*[FILLER] * 1300, FACT, *[FILLER] * 40])
        .replace("Zoë ", "Zoë" + ending)
        .replace(". ", "." + ending)
    )
    (tmp_path / "long.txt").write_bytes(text.encode("utf-8-sig"))
    assert main(["ask", "--model", str(model), "--context", str(tmp_path / "long.txt"), QUESTION]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["answer"] == text[found["start"] : found["end"]] == f"Zoë{ending}Voss"
    assert found["sentence"] == FACT
    assert 0.3 < found["confidence"] <= 1


def test_other_kinds_of_document_are_read_as_a_corpus_is(model, tmp_path):
    document = docx.Document()
    for paragraph in (FILLER, FACT):
        document.add_paragraph(paragraph)
    document.save(tmp_path / "manual.docx")
    assert uqg_ray.ask(QUESTION, model=model, context=tmp_path / "manual.docx")["answer"] == "Zoë Voss"
    with pytest.raises(uqg_ray.UserError, match="holds no words"):
        uqg_ray.ask(QUESTION, model=model, text=" \n")


def test_the_reader_stays_loaded_until_its_folder_changes(model, tmp_path, monkeypatch):
    folder, loads = shutil.copytree(model, tmp_path / "reader"), []
    monkeypatch.setattr(trained, "load_reader", lambda *a, **k: loads.append(a) or load_reader(*a, **k))
    answers = [uqg_ray.ask(QUESTION, model=folder, text=f"{FILLER} {FACT}")["answer"] for _ in range(2)]
    assert (answers, len(loads)) == (["Zoë Voss"] * 2, 1)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"no_answer_threshold": -1e6}))
    assert uqg_ray.ask(QUESTION, model=folder, text=f"{FILLER} {FACT}")["answer"] == ""
