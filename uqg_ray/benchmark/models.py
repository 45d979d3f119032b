"""The models that are timed: the real ones, or random ones of their shapes where there is no hub."""

from pathlib import Path
from typing import Any

import transformers as hf
from tokenizers import BertWordPieceTokenizer

from uqg_ray.benchmark.workload import sample_paragraphs

_DISTILROBERTA = {
    "num_hidden_layers": 6,
    "max_position_embeddings": 514,
    "vocab_size": 50265,
    "pad_token_id": 0,
}
_FLAN = {"d_model": 768, "num_layers": 12, "num_heads": 12, "feed_forward_proj": "gated-gelu"}

# Role: the name on the hub, and the architecture and configuration of a random stand-in.
_MODELS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "base": ("google-bert/bert-base-uncased", "BertForMaskedLM", {}),
    "default": ("distilbert/distilroberta-base", "RobertaForMaskedLM", _DISTILROBERTA),
    "flan-t5-base": (
        "google/flan-t5-base",
        "T5ForConditionalGeneration",
        _FLAN | {"decoder_start_token_id": 0},
    ),
    "t5-small": ("google-t5/t5-small", "T5ForConditionalGeneration", {"decoder_start_token_id": 0}),
}


def real_models() -> dict[str, str]:
    return {role: name for role, (name, _, _) in _MODELS.items()}


def random_models(folder: Path, **overrides: int) -> dict[str, str]:
    """They share a tokenizer learnt from the sample, which cuts it about as finely as the real ones do."""
    pieces = BertWordPieceTokenizer()
    pieces.train_from_iterator(sample_paragraphs(), min_frequency=2, show_progress=False)
    vocabulary = pieces.get_vocab()
    for role, (_, architecture, settings) in _MODELS.items():
        kind = getattr(hf, architecture)
        config = kind.config_class(**settings)
        config.update(overrides)
        kind(config).save_pretrained(folder / role)
        spare = {f"spare{token}": token for token in range(len(vocabulary), config.vocab_size)}
        inputs = ["input_ids", "attention_mask"]
        hf.BertTokenizer(vocab=vocabulary | spare, model_input_names=inputs).save_pretrained(folder / role)
    return {role: str(folder / role) for role in _MODELS}
