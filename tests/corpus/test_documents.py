import bz2
import json
import sys
import zipfile
from xml.sax.saxutils import escape

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf import FPDF

from tests.corpus.test_contexts import ADA, BO, PARAGRAPHS, read, texts
from tests.datasets.samples import write, write_jsonl
from uqg_ray.corpus.contexts import BrokenFile

RECORDS = [{"id": 1, "title": "Ada", "text": ADA}, {"id": 2, "title": None, "text": "Bo, a pilot, met Al."}]
EXPECTED = [("1", "Ada", ADA), ("2", "", "Bo, a pilot, met Al.")]


def documents(path, **options):
    return [(found.doc_id, found.title, found.context) for found in read(path, **options)[0]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"version": 1, "documents": RECORDS})),
        ("a.json", "\n".join(map(json.dumps, RECORDS))),
        ("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))),
        ("a.csv", f'id,title,text\n1,Ada,{ADA}\n2,,"Bo, a pilot, met Al."\n'),
        ("a.csv", f'\ufeffID;Title;Text\r\n;;\r\n1;Ada;{ADA}\r\n\r\n2;;"Bo, a pilot, met\nAl."\r\n'),
        ("a.csv", f'Our people\nExported,4 May\n\nid,title,Body \n1,Ada,{ADA}\n2,,"Bo, a pilot, met Al."\n'),
        ("a.csv", f'id,title,Story,Kind\n1,Ada,{ADA},Text\n2,,"Bo, a pilot, met Al.",Article\n'),
        ("a.tsv", f'id\ttitle\ttext\tnote\n1\tAda\t{ADA}\t"raw" quote\n2\t\tBo, a pilot, met Al.\n'),
    ],
)
def test_records_keep_their_ids_and_titles(tmp_path, name, text):
    assert documents(write(tmp_path / name, text)) == EXPECTED


def test_parquet_and_xlsx(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    (tmp_path / "a.parquet.bz2").write_bytes(bz2.compress((tmp_path / "a.parquet").read_bytes()))
    book = openpyxl.Workbook()
    for row in (RECORDS[0].keys(), *(record.values() for record in RECORDS)):
        book.active.append(list(row))
    book.save(tmp_path / "a.xlsx")
    for name in ("a.parquet", "a.parquet.bz2", "a.xlsx"):
        assert documents(tmp_path / name) == EXPECTED


def test_one_column_may_hold_commas(tmp_path):
    assert texts(write(tmp_path / "a.csv", f"Text\nBo, a pilot, met Al.\n{ADA}")) == [
        "Bo, a pilot, met Al.",
        ADA,
    ]


def test_a_line_separator_does_not_end_a_record(tmp_path):
    path = write_jsonl(
        tmp_path / "a.jsonl", {"text": f"{ADA}\u2028{BO}"}, {"text": None}, {"text": f"{BO}\n\n{ADA}"}
    )
    assert documents(path) == [
        ("a.jsonl#1", "", f"{ADA} {BO}"),
        ("a.jsonl#3", "", BO),
        ("a.jsonl#3", "", ADA),
    ]
    assert read(path)[1] == {"record without text": 1}


def test_columns_that_are_not_plain_must_be_named(tmp_path):
    path = write(tmp_path / "a.csv", f"Key,Name,Summary,Full Story\nk1,Bo,{ADA},{BO}\n")
    with pytest.raises(BrokenFile, match="--text-column; its columns are Key, Name, Summary, Full Story"):
        read(path)
    with pytest.raises(BrokenFile, match="no column story for --text-column"):
        read(path, text_column="story")
    assert documents(path, text_column="full story", id_column="Key", title_column="name") == [
        ("k1", "Bo", BO)
    ]


def test_the_contexts_of_qa_files(tmp_path):
    squad = {
        "data": [{"title": "People", "paragraphs": [{"context": text, "qas": []} for text in (ADA, BO)]}]
    }
    assert documents(write(tmp_path / "a.json", json.dumps(squad))) == [
        ("a.json#1", "People", t) for t in (ADA, BO)
    ]
    assert texts(write_jsonl(tmp_path / "a.jsonl", {"header": {}}, {"context": ADA, "qas": []})) == [ADA]
    rows = write_jsonl(tmp_path / "b.jsonl", {"id": "q1", "doc_id": "d1", "context": ADA, "question": "Who?"})
    assert documents(rows) == [("d1", "", ADA)]


ARTICLE = f"""Sund "dam"

The Sund dam () is in Norvik. Its flow is formula_14 each day. It opened in 1931.&lt;ref&gt;Voss&lt;/ref&gt;
Early life and career.
Section::::Later years.
Mara Voss (; 1870-1951) built it for Brandt &amp; Co. in Sund. The lake covers . It cost &lt;ref&gt; little.
{ADA}
"""
ARTICLE_PROSE = [
    "The Sund dam is in Norvik. It opened in 1931.",
    "Mara Voss (1870-1951) built it for Brandt & Co. in Sund.",
    ADA,
]


def test_wikiextractor_in_both_forms(tmp_path):
    tagged = f'<doc id="9" url="?curid=9" title="Sund "dam"">\n{ARTICLE}\n</doc>\n'
    tagged += '<doc id="10" title="X">\nX\n</doc>\n'
    (tmp_path / "wiki_00.bz2").write_bytes(bz2.compress(tagged.encode()))
    write_jsonl(tmp_path / "wiki_01", {"id": "9", "url": "?curid=9", "title": 'Sund "dam"', "text": ARTICLE})
    for name in ("wiki_00.bz2", "wiki_01"):
        assert documents(tmp_path / name) == [("9", 'Sund "dam"', text) for text in ARTICLE_PROSE]
        assert [found.position for found in read(tmp_path / name)[0]] == [0, 1, 2]
        assert read(tmp_path / name)[1]["sentence with markup debris"] == 3


def page(*revisions, ns=0, extra=""):
    history = "".join(f"<revision><id>99</id><text>{escape(text)}</text></revision>" for text in revisions)
    return f"<page><title>Dam</title><ns>{ns}</ns><id>5</id>{extra}{history}</page>"


def dump(tmp_path, *pages):
    text = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{"".join(pages)}</mediawiki>'
    return write(tmp_path / "pages-articles1.xml-p1p9", text)


def test_a_dump_gives_the_last_revision_of_each_article(tmp_path):
    others = [page("#REDIRECT [[Dam]]"), page(BO, extra="<redirect/>"), page(BO, ns=1), page("{{a|" * 500)]
    path = dump(tmp_path, *others, page(BO, ADA))
    assert documents(path) == [("5", "Dam", ADA)]
    assert read(path)[1] == {
        "redirect": 2,
        "page outside the article namespace": 1,
        "page beyond the limits on markup": 1,
    }


@pytest.mark.parametrize(
    ("wikitext", "prose"),
    [
        (
            "The dam is {{convert|93|m}} high and cost {{formatnum:6000}} crowns.",
            "The dam is 93 m high and cost 6000 crowns.",
        ),
        ("It is {{cvt|5|to|8|km2|sqmi}} in area.", "It is 5 to 8 km² in area."),
        ("{{As of|2011|5}}, it held 10<sup>6</sup>&nbsp;fish.", "As of May 2011, it held 10⁶ fish."),
        (f"The dam is {{{{height|93}}}} high. {ADA} Its flow is <math>x^2</math> daily.", ADA),
        ("'''Ada''' ({{IPA|a}}) ''lives'' in [[Oslo city|Oslo]].", ADA),
        (
            "Ada lives in Oslo.{{sfn|Voss}}<ref>A [[b]].</ref><ref name=c/>",
            ADA,
        ),
        (
            "{{Infobox\n|a={{b}}\n}}Ada lives<!-- no -->\nin [http://example.org Oslo].[[Category:Dams]]",
            ADA,
        ),
        (
            f"[[File:a.jpg|thumb|It shows [[Bo]] at work.]]\n== A long life. ==\n{ADA}\n* {BO}\n[[de:Damm]]",
            ADA,
        ),
        (f'{{| class="wikitable"\n|-\n| {BO}\n|}}\n{ADA}\n<gallery>\na.jpg|{BO}\n</gallery>', ADA),
    ],
)
def test_wikitext(tmp_path, wikitext, prose):
    assert texts(dump(tmp_path, page(wikitext))) == [prose]


def test_html(tmp_path):
    html = """<!DOCTYPE html><title>People &amp; places</title><style>p { color: red. }</style>
        <nav><p>Go to the home page.</p></nav><div role="navigation"><div>Up</div>Go to the next page.</div>
        <h1>Who lives where?</h1><p>Ada <b>li</b>ves
        in<br>Oslo.<sup><a href="#n">1</a></sup><script>alert("Hello to you.")</script>
        <p>Bo lives in Lima.<br><br>It covers 4 km<sup>2</sup>.<pre>x = a sentence of code.</pre>
        <table><tr><td>Name<td>Cy rows to Sund.</table><footer>All rights are reserved.</footer>"""
    prose = [ADA, BO, "It covers 4 km².", "Cy rows to Sund."]
    assert documents(write(tmp_path / "a.html", html)) == [
        ("a.html", "People & places", text) for text in prose
    ]
    assert texts(write(tmp_path / "deep.html", "<div>" * 5000 + ADA)) == [ADA]


def test_markdown(tmp_path):
    body = "# Who lives where?\n\n**Ada** lives\nin [Oslo](x).[^1]\n\n```\nThis is only code.\n```\n"
    body += f"\n> - {BO}\n"
    body += "\n| Name | Town |\n|---|---|\n| Cy | Sund |\n\n![A map of the town.](map.png)\n"
    assert documents(write(tmp_path / "a.md", body)) == [
        ("a.md", "Who lives where?", text) for text in (ADA, BO)
    ]
    with_front = write(
        tmp_path / "b.md", f'---\ntitle: "People"\ndraft: no\n---\n{body}'.replace("\n", "\r\n")
    )
    assert documents(with_front) == [("b.md", "People", text) for text in (ADA, BO)]


def test_docx(tmp_path):
    document = docx.Document()
    document.add_heading("Who lives where?", 0)
    edited = document.add_paragraph("Ada lives in ")
    for change in (
        "<w:del {}><w:r><w:delText>Rome</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>Oslo.</w:t></w:r></w:ins>",
    ):
        edited._p.append(parse_xml(change.format(nsdecls("w"))))
    document.add_table(1, 1).cell(0, 0).text = BO
    document.save(tmp_path / "a.docx")
    assert documents(tmp_path / "a.docx") == [("a.docx", "Who lives where?", text) for text in (ADA, BO)]


def test_a_docx_that_expands_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 10_000_000)
    with pytest.raises(BrokenFile, match="expands to more than"):
        read(tmp_path / "a.docx")


class Report(FPDF):
    def header(self):
        self.set_font("Helvetica", size=11)
        self.cell(text="Norvik Harbour Board", new_x="LMARGIN", new_y="NEXT")

    def footer(self):
        self.set_y(-12)
        self.cell(text=f"Page {self.page_no()} of 9")


def test_pdf_paragraphs_cross_pages_without_their_running_heads(tmp_path):
    pdf = Report(format=(140, 58))
    pdf.set_title("Harbour")
    pdf.add_page()
    pdf.multi_cell(0, 6, "The pier . . . . . . . . 1", new_x="LMARGIN")
    for paragraph in [
        "Its long pier was opened to the people of the town for the cen-\ntenary.",
        *PARAGRAPHS,
    ]:
        pdf.multi_cell(0, 6, paragraph, new_x="LMARGIN")
    pdf.output(tmp_path / "a.pdf")
    assert pdf.pages_count > 2
    prose = ["Its long pier was opened to the people of the town for the centenary.", *PARAGRAPHS]
    assert documents(tmp_path / "a.pdf") == [("a.pdf", "Harbour", text) for text in prose]


def test_a_scanned_or_locked_pdf_says_so(tmp_path):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(100, 100)
    writer.write(tmp_path / "scan.pdf")
    writer.encrypt("secret")
    writer.write(tmp_path / "locked.pdf")
    for name, cause in (("scan.pdf", "OCR"), ("locked.pdf", "password")):
        with pytest.raises(BrokenFile, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize(("name", "module"), [("a.pdf", "pypdf"), ("a.docx", "docx"), ("a.xlsx", "openpyxl")])
def test_a_missing_parser_names_its_extra(tmp_path, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BrokenFile, match=r"uqg-ray\[documents\]"):
        read(write(tmp_path / name, "x"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pdf", "not a PDF", "cannot be read"),
        ("a.docx", "not a zip", "cannot be read"),
        ("a.doc", "old", "save it as DOCX"),
        ("a.tar.gz", "packed", "unpack it"),
        ("a.xml", "<feed/>", "not a MediaWiki dump"),
        ("a.xml", "<mediawiki><page>", "cut short"),
        ("a.xml", "<mediawiki>" + "<a>" * 200, "nested deeper"),
        ("a.md", "> " * 200 + ADA, "nested deeper"),
        ("a.wiki", "<b " * 5000, "limit"),
        ("wiki_00", f'<doc id="1">\n{ADA}\n', "cut short"),
        ("a.csv", f"{ADA}\n{BO}\n", "no header"),
        ("a.csv", f"1,{ADA}\n2,{BO}\n", "no header"),
        ("a.jsonl", '{"body": {"en": "x"}}', "does not hold text"),
    ],
    ids=lambda value: value[:15],
)
def test_a_broken_file_gets_one_line_with_its_name(tmp_path, name, text, cause):
    with pytest.raises(BrokenFile, match=f"^{name}: .*{cause}") as error:
        read(write(tmp_path / name, text))
    assert "\n" not in str(error.value)
