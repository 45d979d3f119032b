"""Model and dataset cards, which travel with the results and so name no folder of this machine."""

import re
from pathlib import PurePosixPath
from typing import Any

from uqg_ray.pipeline.folder import CARD_MARK, RunFolder, may_replace
from uqg_ray.reporting.page import TEMPLATES


def write_cards(folder: RunFolder) -> None:
    """The questions' card is the run's README: any other file in `questions/` would trip Parquet readers."""
    stages, recipe = folder.finished(), folder.recipe() or {}
    for stage in stages.keys() & {"questions", "student", "reader", "finetuned"}:
        card = folder.root / ("README.md" if stage == "questions" else f"{stage}/README.md")
        if may_replace(card):
            text = TEMPLATES.get_template("card.md").render(
                mark=CARD_MARK,
                stage=stage,
                rows=stages[stage].rows,
                recipe=recipe,
                command=folder.request["command"],
                sources=_sources(folder.request, recipe, stage, set(stages)),
                scores=folder.metrics().get(stage, {}),
                code=_code,
            )
            card.write_text(text + "\n")


def _sources(
    request: dict[str, Any], recipe: dict[str, Any], stage: str, done: set[str]
) -> dict[str, list[str]]:
    assistants, reader = recipe["assistants"], recipe["reader"]
    seeded = [own for name, own in assistants.items() if f"{name}-seeds" in done]
    trained = [own for name, own in assistants.items() if f"{name}-assistant" in done] + [
        recipe["student"]
    ] * ("student" in done)
    uses_lm = recipe["questions"]["strategy"] == "lm" or any(
        own["seeds"] == "lm" and not own["file"] for own in seeded
    )
    sizes = reader.get(reader["architecture"])  # the settings of one that starts from nothing
    start = sizes.get("vectors") if sizes else reader["model"]
    # A model of ours that was fine-tuned lends its recipe, which names what it was built on.
    origin = [start] * (not request.get("init") or request["init"].endswith(("/reader", "/finetuned")))
    sources = {
        "Text": (request["corpus"] or ["the sample that comes with uqg-ray"]) if "corpus" in request else [],
        "Answers found by": [recipe["annotator"]["model"]] * ("annotations" in done),
        "Language model": [recipe["lm"]["model"]] * (uses_lm and "annotations" in done),
        "Questions from files": [recipe["questions"]["file"], *(own["file"] for own in seeded)],
        "Generators built on": [own["model"] for own in trained if not own["start_from"]],
        "Asked by the generator of": [request.get("model")],
        "Reader built on": [request.get("init"), *origin] * (stage in ("reader", "finetuned")),
        "Labelled questions": request.get("data") or request.get("labels", []) * (stage == "finetuned"),
    }
    return {
        role: list(dict.fromkeys(map(_public, filter(None, names))))
        for role, names in sources.items()
        if any(names)
    }


def _public(name: str) -> str:
    """A hub name in full. Of a path or a URI, which may hold a user's name or a key, only the last part."""
    if name.startswith("hf://") or not re.search(r"^[/~.]|://", name):
        return name
    path = PurePosixPath(name.partition("?")[0].rpartition("@")[2])
    return f"{path.parent.name}/{path.name}" if path.name in ("reader", "finetuned", "student") else path.name


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
