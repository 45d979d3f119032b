"""The columns of the stages' shards."""

import pyarrow as pa

from uqg_ray.corpus.annotators import Annotation, Link, Span
from uqg_ray.datasets.schemas import QUESTIONS, Row, extended

_SPANS = pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "label": pa.string()}))
_LINKS = pa.list_(pa.struct({"lemma": pa.string(), "relation": pa.string(), "head": pa.int32()}))

MADE_FROM = "~"  # in an unanswerable question's id, it follows that of the question it was made from

CONTEXTS = pa.schema(
    {
        "id": pa.string(),
        "doc_id": pa.string(),
        "title": pa.string(),
        "context": pa.string(),
        "position": pa.int32(),
        "wiki": pa.bool_(),
    }
)
ANNOTATED = extended(CONTEXTS, sentences=_SPANS, entities=_SPANS, phrases=_SPANS, tags=_SPANS, links=_LINKS)
SEEDS = extended(QUESTIONS, sentence_start=pa.int32(), sentence_end=pa.int32())
SPOKEN = extended(SEEDS, tokens=pa.list_(pa.int32()))
TAUGHT = extended(
    SPOKEN,
    speakers=pa.list_(pa.int8()),  # for each token, its assistant's place in the recipe; -1 for the wh-phrase
    top_ids=pa.list_(pa.list_(pa.int32())),  # for each token after the wh-phrase
    top_probs=pa.list_(pa.list_(pa.float32())),
)
CHECKED = extended(
    QUESTIONS,
    round_trip=pa.float32(),  # the overlap that the first reader's answer is expected to have with the row's
    reader_answer=pa.string(),  # the span that it prefers
    reader_start=pa.int32(),
    reader_score=pa.float32(),  # and its probability for that
)
PREDICTIONS = pa.schema({"id": pa.string(), "prediction": pa.string(), "golds": pa.list_(pa.string())})


def annotation_of(row: Row) -> Annotation:
    spans = ([Span(**span) for span in row[part]] for part in ("sentences", "entities", "phrases", "tags"))
    sentences, entities, phrases, tags = spans
    return Annotation(sentences, entities, phrases, tags, [Link(**link) for link in row.get("links", ())])
