"""Finding a user's mistakes before any long work starts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uqg_ray.corpus.annotators import fetch_annotator
from uqg_ray.corpus.sources import Source
from uqg_ray.errors import UserError, first_line
from uqg_ray.hub import model_folder, model_version
from uqg_ray.pipeline.input_stages import qa_sources
from uqg_ray.pipeline.plan import Plan
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.qa.loading import PRETRAINED, architecture_of, reader_class
from uqg_ray.qg.pretrained import pretrained_shape, pretrained_vocabulary
from uqg_ray.storage import Location


def fetch_models(recipe: Recipe) -> dict[str, str]:
    """Download what is missing, check that each model can do its job, and give each one's version."""
    plan = Plan(recipe)
    check_qa_files(
        [*filter(None, [recipe.questions.file, *(recipe.assistants[name].file for name in plan.seeds)])]
    )
    check_generators(recipe, names := plan.generator_models)
    reader = fetch_reader(recipe)
    if plan.uses_language_model:
        check_language_model(recipe.lm.model)
        names.append(recipe.lm.model)
    versions = {name: model_version(name) for name in names}
    return {recipe.annotator.model: fetch_annotator(recipe.annotator)} | versions | reader


def fetch_reader(recipe: Recipe) -> dict[str, str]:
    """The same for what an untrained reader is made of."""
    reader = recipe.reader
    if not reader.pretrained_model:
        return reader_class(reader.architecture).versions(reader.sizes, recipe.annotator)
    check_reader(reader.model)
    return {reader.model: model_version(reader.model)}


def check_qa_files(paths: Sequence[str]) -> None:
    for path in paths:
        qa_sources(path)


def local_files(
    recipe: Recipe, corpus: Sequence[Source] = (), *more: str | os.PathLike[str]
) -> list[Location]:
    """What workers will open by its path here, so that every node must have it."""
    parts: list[Any] = [recipe.annotator, recipe.lm, recipe.discriminator, recipe.student, recipe.reader]
    named = [*(part.model for part in [*parts, *recipe.assistants.values()]), recipe.reader.bidaf.vectors]
    paths = [*filter(os.path.isabs, named), *(source.uri for source in (*corpus[:1], *corpus[-1:])), *more]
    return [Location.of(path) for path in dict.fromkeys(paths) if Path(path).exists()]


def check_generators(recipe: Recipe, names: Sequence[str]) -> None:
    for name in names:
        _config(name)
        pretrained_shape(name, recipe.layout)
    for name in names[1:]:
        if pretrained_vocabulary(name).digest != pretrained_vocabulary(names[0]).digest:
            raise UserError(
                f"{name} and {names[0]} have different vocabularies; "
                "assistants, discriminator and student must share one"
            )


def check_reader(name: str) -> None:
    from transformers import MODEL_FOR_QUESTION_ANSWERING_MAPPING

    is_ours = architecture_of(model_folder(name)) != PRETRAINED
    if not is_ours and type(_config(name)) not in MODEL_FOR_QUESTION_ANSWERING_MAPPING:
        raise UserError(
            f"{name} cannot be a reader: transformers has no question-answering model of its type"
        )


def check_language_model(name: str) -> None:
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING

    config = _config(name)
    # BERT and its kin have a causal form too, but were not trained in it.
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or "MaskedLM" in str(config.architectures):
        raise UserError(f"{name} cannot write LM-type questions: it is not a causal language model")


def _config(name: str) -> Any:
    from transformers import AutoConfig

    folder = model_folder(name)
    try:
        return AutoConfig.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise UserError(f"{name} is not a model that transformers knows: {first_line(error)}") from error
