import csv
import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.datasets.samples import example, examples, write, write_jsonl
from uqg_ray.datasets.export import convert
from uqg_ray.datasets.schemas import QUESTIONS
from uqg_ray.errors import UserError

NAMES = ["out.json", "out.mrqa.jsonl", "out.jsonl", "out.parquet", "out.csv", "out.csv.gz", "out.json.bz2"]
OSLO = example("Ada lives in Oslo.", "Oslo", doc_id="d1", strategy="student", score=0.7)
PIECES = [
    "a",
    "Zoë",
    "🚀",
    " ",
    "\r\n",
    "\n",
    "\r",
    "\t",
    "\u2028",
    ",",
    ";",
    '"',
    "'",
    "=",
    "-",
    "007",
    "4 May",
    "\\",
]
PIECES += ["[]", '{"text":', "\ufeff", "TRUE"]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
filled = texts.filter(str.strip)


@st.composite
def questions(draw):
    context, answers = draw(texts), {"text": [], "answer_start": []}
    for answer in draw(st.lists(filled, max_size=3)):
        answers["text"].append(answer)
        answers["answer_start"].append(len(context))
        context += answer + draw(texts)
    row = {"id": draw(filled), "title": draw(texts), "context": context + ".", "question": draw(filled)}
    score = draw(st.sampled_from([None, 0.7, -1.25, 1e-08, 0.12345679]))
    return row | {"answers": answers, "doc_id": draw(texts), "strategy": "copy", "score": score}


@settings(
    derandomize=True,
    database=None,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(questions(), min_size=1, max_size=4), st.permutations(NAMES))
def test_rows_survive_every_format_in_any_order(tmp_path, rows, names):
    source = write_jsonl(tmp_path / "source.jsonl", *rows)
    for name in names:
        counts = convert(source, source := tmp_path / name)
        assert examples(source) == (rows, {}), name
        assert counts["written"] == len(rows)


@pytest.mark.parametrize(
    "cell",
    ["=1+1", "+SUM(A1)", "-2", "@cmd", " =x", "007", "1e5", "1-2", "4 May", "May 4, 2004", "40%", "TRUE"],
)
def test_cells_stay_text_in_a_spreadsheet(tmp_path, cell):
    convert(
        write_jsonl(tmp_path / "in.jsonl", example(f"It is {cell}.", cell, id=cell)), tmp_path / "out.csv"
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["id"], row["answer"], row["context"]) == (f"'{cell}", f"'{cell}", f"It is {cell}.")


def test_squad_and_mrqa_have_their_official_shapes(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", OSLO, OSLO | {"id": "q2"})
    convert(source, tmp_path / "squad.json")
    squad = json.loads((tmp_path / "squad.json").read_text())
    (paragraph,) = squad["data"][0]["paragraphs"]
    assert squad["version"] == "1.1"
    assert [qa["answers"] for qa in paragraph["qas"]] == [[{"text": "Oslo", "answer_start": 13}]] * 2

    convert(source, tmp_path / "m.jsonl", format="mrqa")
    header, line = map(json.loads, (tmp_path / "m.jsonl").read_text().splitlines())
    assert "header" in header
    assert line["context_tokens"][3] == ["Oslo", 13]
    assert line["qas"][0]["detected_answers"] == [
        {"text": "Oslo", "char_spans": [[13, 16]], "token_spans": [[3, 3]]}
    ]


def test_the_threshold_keeps_a_score_that_equals_it(tmp_path):
    rows = [OSLO | {"score": score} for score in (0.69, 0.7, 0.9, None)]
    pq.write_table(pa.Table.from_pylist(rows, QUESTIONS), tmp_path / "in.parquet")
    assert convert(tmp_path / "in.parquet", tmp_path / "new" / "out.jsonl", min_score=0.7) == {
        "format": "jsonl",
        "written": 2,
        "repaired": {},
        "dropped": {"score is below the threshold": 1, "no score": 1},
    }


@pytest.mark.parametrize(
    ("dest", "options", "cause"),
    [
        ("out.xlsx", {}, "--format"),
        ("out.json", {"format": "yaml"}, "unknown format"),
        ("in.jsonl", {}, "the source itself"),
        (".", {"format": "csv"}, "is a folder"),
        ("in.jsonl/out.csv", {}, "cannot be written"),
        ("out.json", {"min_score": 0.5}, "no score column"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, dest, options, cause):
    source = write_jsonl(tmp_path / "in.jsonl", example("Ada lives in Oslo.", "Oslo"))
    with pytest.raises(UserError, match=cause):
        convert(source, tmp_path / dest, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_a_run_is_not_doubled_by_its_own_export(tmp_path):
    convert(write_jsonl(tmp_path / "in.jsonl", OSLO), tmp_path / "questions" / "0.parquet")
    assert convert(tmp_path, tmp_path / "all.parquet")["written"] == 1
    with pytest.raises(UserError, match="double"):
        convert(tmp_path, tmp_path / "questions" / "all.parquet")


def test_a_failure_half_way_leaves_the_old_file(tmp_path):
    write(tmp_path / "out.csv", "old")
    with pytest.raises(UserError, match="line 2"):
        convert(write(tmp_path / "in.jsonl", json.dumps(OSLO) + "\n{cut"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_hugging_face_datasets_opens_parquet_and_json_lines(tmp_path):
    rows = [OSLO | {"score": 0.5}, OSLO | {"answers": {"text": [], "answer_start": []}, "score": 0.25}]
    source = write_jsonl(tmp_path / "in.jsonl", *rows)
    convert(source, tmp_path / "out.parquet")
    convert(source, tmp_path / "out.jsonl")
    script = (
        "import json, datasets\n"
        "for kind, name in [('parquet', 'out.parquet'), ('json', 'out.jsonl')]:\n"
        "    print(json.dumps(datasets.load_dataset(kind, data_files=name, split='train').to_list()))"
    )
    offline = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "USE_TORCH": "0"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | offline)
    assert [json.loads(line) for line in output.splitlines()] == [rows, rows]
