"""Generators and discriminators that start from a pretrained BERT, DistilBERT or RoBERTa."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import transformers
from torch import Tensor

from uqg_ray.errors import UserError
from uqg_ray.hub import model_folder
from uqg_ray.qg.encoder import ANSWER, QUESTION, ROLES, Shape
from uqg_ray.qg.layout import Layout
from uqg_ray.qg.models import Discriminator, Generator
from uqg_ray.qg.vocabulary import SpecialTokens, Vocabulary

_PARTS = ("query", "key", "value", "mix", "attention_norm", "up", "down", "output_norm")


@dataclass(frozen=True)
class Family:
    """What a family calls the modules that we call `_PARTS`, `dense` and `norm`."""

    layers: str
    parts: str
    dense: str
    norm: str


_BERT_PARTS = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
_DISTILBERT_PARTS = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
)
FAMILIES = {
    "bert": Family(
        "encoder.layer", _BERT_PARTS, "cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm"
    ),
    "roberta": Family("encoder.layer", _BERT_PARTS, "lm_head.dense", "lm_head.layer_norm"),
    "distilbert": Family("transformer.layer", _DISTILBERT_PARTS, "vocab_transform", "vocab_layer_norm"),
}


def pretrained_shape(name: str, layout: Layout) -> Shape:
    """Reads the configuration alone, so it also serves as a quick check that the model will do."""
    config = transformers.AutoConfig.from_pretrained(model_folder(name))
    if config.model_type not in FAMILIES:
        raise UserError(
            f"{name} is a {config.model_type} model; generators need one of {', '.join(FAMILIES)}"
        )
    if (getattr(config, "hidden_act", None) or config.activation) != "gelu":
        raise UserError(f"{name} does not use the GELU activation, which generators need")
    positions = config.max_position_embeddings - (config.pad_token_id + 1) * (config.model_type == "roberta")
    if layout.positions > positions:
        raise UserError(f"{name} reads {positions} tokens, and the layout needs {layout.positions}")
    return Shape(
        vocabulary=config.vocab_size,
        positions=positions,
        layers=config.num_hidden_layers,
        width=config.hidden_size,
        heads=config.num_attention_heads,
        inner=getattr(config, "intermediate_size", None) or config.hidden_dim,
        norm_epsilon=getattr(config, "layer_norm_eps", 1e-12),
    )


def pretrained_vocabulary(name: str) -> Vocabulary:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(name))
    special = SpecialTokens(
        cls=tokenizer.cls_token_id, sep=tokenizer.sep_token_id, mask=tokenizer.mask_token_id
    )
    return Vocabulary(tokenizer.backend_tokenizer, special)


def pretrained_generator(name: str, layout: Layout, layers: int = 0) -> Generator:
    """With `layers`, only that many are kept, evenly spread."""
    shape = pretrained_shape(name, layout)
    kept = (
        torch.linspace(0, shape.layers - 1, min(layers or shape.layers, shape.layers)).round().int().tolist()
    )
    with torch.device("meta"):
        generator = Generator(replace(shape, layers=len(kept)), layout, pretrained_vocabulary(name))
    generator.load_state_dict(_weights(name, kept), assign=True)
    return generator


def pretrained_discriminator(
    name: str, layout: Layout, types: Sequence[str], layers: int = 0
) -> Discriminator:
    """With `layers`, only that many of the lowest are kept."""
    shape = pretrained_shape(name, layout)
    kept = range(min(layers or shape.layers, shape.layers))
    discriminator = Discriminator(
        replace(shape, layers=len(kept)), layout, pretrained_vocabulary(name), types
    )
    discriminator.load_state_dict(_weights(name, kept), strict=False)  # the classifier is new
    return discriminator


def _weights(name: str, layers: Sequence[int]) -> dict[str, Tensor]:
    """The masked language model's weights, under a Generator's names."""
    source = transformers.AutoModelForMaskedLM.from_pretrained(model_folder(name), dtype=torch.float32)
    family, embeddings = FAMILIES[source.config.model_type], source.base_model.embeddings
    modules = {
        "encoder.words": [embeddings.word_embeddings],
        "encoder.norm": [embeddings.LayerNorm],
        "dense": [source.get_submodule(family.dense)],
        "norm": [source.get_submodule(family.norm)],
    }
    for number, kept in enumerate(layers):
        layer = source.base_model.get_submodule(family.layers)[kept]
        parts = {
            ours: [layer.get_submodule(theirs)]
            for ours, theirs in zip(_PARTS, family.parts.split(), strict=True)
        }
        parts["key_value"] = parts.pop("key") + parts.pop("value")
        modules |= {f"encoder.layers.{number}.{part}": found for part, found in parts.items()}
    weights = {
        f"{ours}.{kind}": torch.cat([module.state_dict()[kind] for module in found])
        for ours, found in modules.items()
        for kind in found[0].state_dict()
    }
    first_position = embeddings.padding_idx + 1 if source.config.model_type == "roberta" else 0
    return weights | {
        "encoder.positions.weight": embeddings.position_embeddings.weight.detach()[first_position:].clone(),
        "encoder.roles.weight": _roles(embeddings),
        "bias": source.get_output_embeddings().bias.detach().clone(),
    }


def _roles(embeddings: torch.nn.Module) -> Tensor:
    """Roles start as the model's segments: BERT has two, RoBERTa one and DistilBERT none."""
    words = embeddings.get_parameter("word_embeddings.weight").detach()
    roles = torch.zeros(len(ROLES), words.shape[1])
    if (segments := embeddings.state_dict().get("token_type_embeddings.weight")) is not None:
        roles[:] = segments[0]
        roles[QUESTION] = segments[-1]
    # A short training run would take long to grow this difference from nothing.
    roles[ANSWER] += (
        0.5 * words.std() * torch.randn(words.shape[1], generator=torch.Generator().manual_seed(0))
    )
    return roles
