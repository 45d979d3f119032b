"""Ids that derive from content, and random choices that derive from ids."""

import copy
import dataclasses
import hashlib
import json
import random
from typing import Any, TypeVar

Value = TypeVar("Value")


def text_digest(text: str) -> str:
    """24 hexadecimal digits that stand for the text."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def digest(*parts: object) -> str:
    """The same for any mix of JSON values and dataclasses, leaving out fields marked `compare=False`."""
    return text_digest(json.dumps(parts, sort_keys=True, default=_compared_fields))


def seeded(*parts: object) -> random.Random:
    """A generator that depends on `parts` alone: never on batch, worker or restart."""
    return random.Random(digest(*parts))


def added(default: Value) -> Value:
    """A dataclass field that stored runs may lack. At its default, their fingerprints still hold.

    So the default must never change. A recipe's file can still give another value.
    """
    return dataclasses.field(default_factory=lambda: copy.deepcopy(default), metadata={"unless": default})


def _compared_fields(value: Any) -> dict[str, object]:
    return {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if field.compare and getattr(value, field.name) != field.metadata.get("unless", dataclasses.MISSING)
    }
