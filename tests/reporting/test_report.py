import os
import shutil

import pytest
from huggingface_hub import DatasetCard, ModelCard
from playwright.sync_api import sync_playwright

import uqg_ray
from tests.toy_models import PARAGRAPHS
from tests.toy_runs import write_lines
from uqg_ray.hub import folder_digest
from uqg_ray.pipeline.folder import RunFolder

HOSTILE = '"></p></script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def visit():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, chromium_sandbox=os.geteuid() != 0)

        def visit(file):
            page, events = browser.new_page(offline=True), []
            page.on("request", lambda request: events.append(request.url))
            page.on("pageerror", events.append)
            page.goto(file.as_uri())
            assert events == [file.as_uri()]
            return page

        yield visit


def test_the_page_shows_the_run_and_its_sample_can_be_searched(run, visit):
    folder, result = run
    page = visit(folder / "report.html")
    text = page.inner_text("body")
    assert f"{result.metrics['finetuned']['gold']['f1']:.1f}" in text
    for wanted in ("the sentence most like the question", "duplicate: 1", "Answer type", "PERSON"):
        assert wanted in text
    assert page.locator("polyline").count() == 7
    assert {token.get_attribute("title") for token in page.locator("#taught .token").all()[:200]} == {
        "copy",
        "lm",
    }

    everything = page.locator("article:visible").count()
    page.fill("#search", "OSLO teacher")
    shown = page.locator("article:visible")
    assert 0 < shown.count() < everything
    assert page.inner_text("#found") == f"{shown.count()} of {everything}"
    assert all("Oslo" in text for text in shown.all_inner_texts())
    assert shown.first.locator("mark").count() == 1
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_documents_stay_text(toy_spacy, visit, tmp_path):
    corpus = write_lines(
        tmp_path / "corpus.jsonl", [{"title": HOSTILE, "text": f"{PARAGRAPHS[0]} It cost 1 < 2 & more."}]
    )
    uqg_ray.generate(corpus, tmp_path / "out", strategy="copy", limit=3, set=toy_spacy)
    (tmp_path / "out/report.html").unlink()
    assert uqg_ray.report(tmp_path / "out") == str(tmp_path / "out/report.html")
    page = visit(tmp_path / "out/report.html")
    assert page.locator("img").count() == 0
    assert HOSTILE in page.inner_text("article")
    assert "1 < 2 & more" in page.inner_text("article")


def test_cards_name_their_sources_and_no_folder(run, files):
    folder = run[0]
    assert DatasetCard.load(folder / "README.md").data["configs"][0]["data_files"] == "questions/*.parquet"
    for name in ("", "student", "reader", "finetuned"):
        text = ModelCard.load(folder / name / "README.md").text
        assert "`corpus.jsonl`" in text
        assert ("`labels.jsonl`" in text) == (name == "finetuned")
        assert str(folder.parent) not in text
    assert folder_digest(folder / "student") == RunFolder(folder).manifest("student").model_digest


def test_a_card_that_a_user_has_made_their_own_is_kept(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "run")
    (folder / "README.md").write_text("Mine.")
    uqg_ray.run(folder)
    assert (folder / "README.md").read_text() == "Mine."
