import gzip
import json
import tracemalloc
from collections import Counter

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.datasets.samples import example, examples, write, write_jsonl
from uqg_ray.datasets.qa_files import read_examples, read_gold, read_predictions
from uqg_ray.datasets.schemas import EXAMPLES, QUESTIONS
from uqg_ray.errors import UserError

OSLO = "Zoë, a pilot, lives in Oslo."
ROW = example(OSLO, "Oslo", id="7", question="Where?")
QA = {"id": 7, "question": "Where?", "answers": [{"text": "Oslo", "answer_start": 23}]}
CSV = f'id,context,question,answer,answer_start\n7,"{OSLO}",Where?,Oslo,23\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("squad.json", json.dumps({"data": [{"paragraphs": [{"context": OSLO, "qas": [QA]}]}]}, indent=2)),
        ("bare.json", json.dumps([{"context": OSLO, "qas": [QA]}])),
        ("rows.json", json.dumps({"train": [ROW]})),
        ("rows.jsonl", "\ufeff" + json.dumps(ROW) + "\r\n\r\n"),
        ("array.jsonl", json.dumps([ROW], indent=1)),
        ("no-suffix", json.dumps(ROW)),
        ("flat.jsonl", json.dumps({"ID": 7.0, "Context": OSLO, "Question": "Where?", "Answer": "Oslo"})),
        ("clean.csv", CSV),
        ("CAPITALS.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        (
            "titled.csv",
            "Questions, May;;;;\n\nID;Context;Question;Answer;Answer Start\n;;;;\n"
            f"7;{OSLO};Where?;Oslo;23,0\n",
        ),
        ("tabs.csv", f"sep=\t\nid\tpassage\tquestion\tanswer\n7\t{OSLO}\tWhere?\tOslo\n"),
        ("flattened.tsv", f"id\tcontext\tquestion\ttext\tanswer_start\n7\t{OSLO}\tWhere?\tOslo\t23\n"),
        (
            "pandas.csv",
            f'id,context,question,answers\n7,"{OSLO}",Where?,'
            "\"{'text': array(['Oslo'], dtype=object), 'answer_start': array([23], dtype=int32)}\"\n",
        ),
    ],
)
def test_every_form_gives_the_same_row(tmp_path, name, text):
    assert examples(write(tmp_path / name, text))[0] == [ROW]


@pytest.mark.parametrize("start", ["1204", "1204.0", "1204,00", "1,204", "1 204", "1.204E+03"])
def test_offsets_as_spreadsheets_show_them(tmp_path, start):
    text = f"context;question;answer;start\n{'Bo. ' * 302};Who?;Bo;{start}\n"
    rows, dropped = examples(write(tmp_path / "a.csv", text))
    assert (rows[0]["answers"]["answer_start"], dropped) == ([1204], {})


def test_a_workbook_is_read_sheet_by_sheet(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["Filled in during May"])
    for name in ("First", "Second"):
        sheet = book.create_sheet(name)
        for row in (
            ["Labels"],
            [],
            [None, "Context", "Question", "Answer"],
            [None, "It shut in 1988.", name, 1988],
        ):
            sheet.append(row)
    book.save(tmp_path / "labels.xlsx")
    rows, _ = examples(tmp_path / "labels.xlsx")
    assert [row["question"] for row in rows] == ["First", "Second"]
    assert rows[0]["answers"] == {"text": ["1988"], "answer_start": [11]}
    assert rows[0]["id"] != rows[1]["id"]
    assert "left out the sheet 'Sheet'" in caplog.text


def test_squad_2_with_the_title_after_the_paragraphs(tmp_path):
    impossible = {"id": "8", "question": "Why?", "answers": [], "plausible_answers": QA["answers"]}
    squad = {"data": [{"paragraphs": [{"qas": [QA, impossible], "context": OSLO}], "title": "Zoë"}]}
    path = tmp_path / "dev.json.gz"
    path.write_bytes(gzip.compress(json.dumps(squad).encode()))
    expected = [ROW | {"title": "Zoë"}, example(OSLO, None, id="8", question="Why?", title="Zoë")]
    assert examples(path) == (expected, {})
    assert list(read_gold(str(path))) == expected


@pytest.mark.parametrize(
    "detected",
    [
        [{"text": "X- ray", "char_spans": [[4, 8]]}],
        {"text": ["X- ray"], "char_spans": [{"start": [4], "end": [8]}]},
    ],
)
def test_mrqa_trains_on_the_span_and_scores_against_the_text(tmp_path, detected):
    qa = {
        "id": "x",
        "qid": "m1",
        "question": "Which?",
        "answers": ["X- ray", "X ray"],
        "detected_answers": detected,
    }
    path = write_jsonl(
        tmp_path / "dev.jsonl", {"header": {}}, {"context": "The X-ray unit is in Oslo.", "qas": [qa]}
    )
    assert examples(path) == ([example("The X-ray unit is in Oslo.", "X-ray", id="m1")], {})
    assert [row["answers"] for row in read_gold(path)] == [{"text": ["X- ray", "X ray"], "answer_start": []}]


def test_repairs_and_refusals_are_counted_and_named(tmp_path, caplog):
    lines = ["context,question,answer", "Bo met Al.,Who?,Al", "Bo met Bo.,Twice?,Bo", "Bo met Al.,Absent?,Cy"]
    path = write(tmp_path / "labels.csv", "\n".join([*lines, "Bo met Al.,,Al", "Bo met Al.,Blank?,"]))
    rows, dropped = examples(path)
    assert [row["answers"] for row in rows] == [{"text": ["Al"], "answer_start": [7]}]
    assert dropped == {
        "repaired a missing offset": 1,
        "answer occurs more than once and no offset says where": 1,
        "answer is not in its context": 1,
        "question is empty": 1,
        "answer is empty": 1,
    }
    assert "'Twice?'" in caplog.text
    with pytest.raises(UserError, match=r"'Blank\?' has no answer"):
        list(read_gold(path))


def test_bad_answers_never_turn_a_question_unanswerable(tmp_path):
    wrong = ROW | {"answers": {"text": ["Lima"], "answer_start": [23]}}
    partly = ROW | {"answers": {"text": ["Lima", "Oslo"], "answer_start": [23, 23]}}
    records = [wrong, partly, ROW | {"is_impossible": True}, ROW | {"question": "Half \ud83d?"}]
    path = write(tmp_path / "rows.jsonl", "\n".join(map(json.dumps, records)))
    rows, dropped = examples(path)
    assert rows == [ROW]
    assert dropped.total() == 4
    assert len(list(read_gold(path))) == 4


def test_a_run_folder_with_empty_and_untitled_shards_has_one_schema(tmp_path):
    row = ROW | {"doc_id": "d", "strategy": "student", "score": 0.7}
    (tmp_path / "questions").mkdir()
    for index, shard in enumerate([[], [row | {"title": None}], [row]]):
        pq.write_table(pa.Table.from_pylist(shard, QUESTIONS), tmp_path / "questions" / f"{index}.parquet")
    write(tmp_path / "questions" / ".3.parquet", "half-written")
    assert examples(tmp_path)[0] == examples(tmp_path / "questions")[0] == [row, row]


def test_rows_without_provenance_have_only_the_example_columns(tmp_path):
    pq.write_table(pa.Table.from_pylist([ROW | {"notes": "x"}]), tmp_path / "rows.parquet")
    assert list(examples(tmp_path / "rows.parquet")[0][0]) == EXAMPLES.names


def test_the_encoding_is_utf_8_unless_named(tmp_path):
    path = write(tmp_path / "labels.csv", CSV, "cp1252")
    with pytest.raises(UserError, match="--encoding"):
        examples(path)
    with pytest.raises(UserError, match="unknown encoding"):
        examples(path, encoding="klingon")
    assert examples(path, encoding="cp1252")[0] == [ROW]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("empty.json", "", "no questions"),
        ("cut.json", '{"data": [{"paragraphs": [', "not valid JSON"),
        ("bad.jsonl", json.dumps(ROW) + "\n{oops}\n", "line 2 is not valid JSON"),
        ("numbers.json", "[1, 2]", "not a JSON object"),
        ("deep.json", '{"a":' * 5000, "nested deeper"),
        ("deep.jsonl", '{"a":' * 5000, "nested deeper"),
        (
            "other.csv",
            "context,question,reply\nBo.,Who?,Bo\n",
            "no column named answer; its columns are context, ",
        ),
        ("twice.csv", "context,question,answer,Answer\nBo.,Who?,Bo,Al\n", "two columns are named answer"),
        ("ragged.csv", "context,question,answer\nBo, Al.,Who?,Bo\n", "row 2 has 4 cells"),
        ("open.csv", 'context,question,answer\n"Bo.,Who?,Bo\nAl.,Who?,Al\n', "quotation mark"),
        ("fake.parquet", "not Parquet at all", "cannot be read"),
        ("fake.xlsx", "not a workbook", "cannot be read"),
        ("fake.json.gz", "not gzip", "cannot be read"),
    ],
)
def test_a_malformed_file_gets_one_line_with_its_name(tmp_path, name, text, cause):
    with pytest.raises(UserError, match=f"{name}: .*{cause}") as error:
        examples(write(tmp_path / name, text))
    assert "\n" not in str(error.value)


def test_a_missing_file_or_an_unfinished_run_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.json: no such file"):
        examples(tmp_path / "absent.json")
    with pytest.raises(UserError, match="no Parquet files"):
        examples(tmp_path)


def test_one_vast_squad_article_is_streamed(tmp_path):
    paragraph = json.dumps({"context": OSLO + " So." * 500, "qas": [QA]})
    text = '{"data": [{"title": "All", "paragraphs": [' + ",".join([paragraph] * 10_000) + "]}]}"
    path = write(tmp_path / "vast.json", text)
    tracemalloc.start()
    titles = Counter(row["title"] for row in read_examples(path, Counter()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert titles == {"All": 10_000}
    assert peak < len(text) * 0.7


def test_predictions(tmp_path):
    (tmp_path / "p.json.gz").write_bytes(gzip.compress(b'{"1": "Oslo", "2": 1988, "3": null}'))
    assert read_predictions(str(tmp_path / "p.json.gz")) == {"1": "Oslo", "2": "1988", "3": ""}
    for text in ("[]", '{"data": []}', "{"):
        with pytest.raises(UserError, match=r"p\.json: "):
            read_predictions(write(tmp_path / "p.json", text))
