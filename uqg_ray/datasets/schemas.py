"""The columns of question rows. Stored runs keep these, so a column may be added but never changed."""

from typing import Any

import pyarrow as pa

Row = dict[str, Any]

# Hugging Face's SQuAD columns. Offsets count code points.
EXAMPLES = pa.schema(
    {
        "id": pa.string(),
        "title": pa.string(),
        "context": pa.string(),
        "question": pa.string(),
        "answers": pa.struct({"text": pa.list_(pa.string()), "answer_start": pa.list_(pa.int32())}),
    }
)


def extended(schema: pa.Schema, **columns: pa.DataType) -> pa.Schema:
    return pa.unify_schemas([schema, pa.schema(columns)])


QUESTIONS = extended(EXAMPLES, doc_id=pa.string(), strategy=pa.string(), score=pa.float32())
