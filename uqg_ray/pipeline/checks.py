"""Finding a user's mistakes before any long work starts."""

from collections.abc import Sequence

from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_QUESTION_ANSWERING_MAPPING, AutoConfig

from uqg_ray.corpus.annotators import fetch_annotator
from uqg_ray.errors import UserError, first_line
from uqg_ray.hub import model_folder, model_version
from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.qg.pretrained import pretrained_shape, pretrained_vocabulary


def fetch_models(recipe: Recipe) -> dict[str, str]:
    """Download what is missing, check that each model can do its job, and give each one's version."""
    names = [*recipe.generator_models, recipe.reader.model]
    check_generators(recipe, recipe.generator_models)
    check_reader(recipe.reader.model)
    if any(assistant.seeds == "lm" and not assistant.file for assistant in recipe.assistants.values()):
        check_language_model(recipe.lm.model)
        names.append(recipe.lm.model)
    return {recipe.annotator.model: fetch_annotator(recipe.annotator)} | {
        name: model_version(name) for name in names
    }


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
    if type(_config(name)) not in MODEL_FOR_QUESTION_ANSWERING_MAPPING:
        raise UserError(
            f"{name} cannot be a reader: transformers has no question-answering model of its type"
        )


def check_language_model(name: str) -> None:
    config = _config(name)
    # BERT and its kin have a causal form too, but were not trained in it.
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or "MaskedLM" in str(config.architectures):
        raise UserError(f"{name} cannot write LM-type questions: it is not a causal language model")


def _config(name: str) -> AutoConfig:
    folder = model_folder(name)
    try:
        return AutoConfig.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise UserError(f"{name} is not a model that transformers knows: {first_line(error)}") from error
