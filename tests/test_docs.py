"""The manual's examples and links."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from uqg_ray.cli import _parser
from uqg_ray.pipeline.recipe_files import load_recipe
from uqg_ray.sweeps.design import load_sweep

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8") for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}


def blocks(language):
    return [block for text in PAGES.values() for block in re.findall(f"(?s)```{language}\n(.*?)```", text)]


def first_line(block):
    return block.splitlines()[0][:40]


@pytest.mark.parametrize(
    "command", re.findall(r"(?m)^uqg (.*)", "".join(blocks("sh")).replace("\\\n", " ")), ids=first_line
)
def test_commands_parse(command):
    words = shlex.split(command.split(" | ")[0].split(" > ")[0], comments=True)
    assert callable(_parser().parse_args(words).command)


@pytest.mark.parametrize("block", blocks("toml"), ids=first_line)
def test_recipes_and_sweeps_load(block, tmp_path):
    (file := tmp_path / "example.toml").write_text(block, encoding="utf-8")
    if "grid" in tomllib.loads(block):
        assert load_sweep(file).grid
    else:
        assert load_recipe(file) != load_recipe("quick")


@pytest.mark.parametrize("block", [each for each in blocks("python") if "runs/first" in each], ids=first_line)
def test_python_runs_on_a_finished_run(block, run, ray, tmp_path, monkeypatch):
    shutil.copytree(run[0], tmp_path / "runs/first")
    monkeypatch.chdir(tmp_path)
    exec(block, names := {})
    assert names.get("rows") or names["questions"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", PAGES[page]):
        file = (page.parent / target).resolve() if target else page
        assert file.exists()
        headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(file, ""))
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)]
