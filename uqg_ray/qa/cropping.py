"""Shorter contexts to learn from: the reader's training time grows with their length."""

from uqg_ray.corpus.sentences import Splitter
from uqg_ray.datasets.schemas import Row
from uqg_ray.identity import seeded


def cropped(row: Row, words: int, splitter: Splitter) -> Row:
    """The answer's sentence, and neighbours on either side up to a length that varies around `words`.

    With no answer, it is the sentence most like the question.
    """
    context, sentences = row["context"], splitter.split(row["context"])
    texts, starts = row["answers"]["text"][:1], row["answers"]["answer_start"][:1]
    start, end = (
        (starts[0], starts[0] + len(texts[0])) if texts else splitter.closest(row["question"], context)
    )
    firsts = [0, *(first for first, _ in sentences[1:] if first <= start)]
    lasts = [len(context), *(last for _, last in sentences[-2::-1] if last >= end)]
    rng = seeded(row["id"], "crop")
    limit = words * rng.uniform(0.6, 1.4)

    def fits(first: list[int], last: list[int]) -> bool:
        return bool(first and last) and len(context[first[-1] : last[-1]].split()) <= limit

    while wider := [sides for sides in ((firsts[:-1], lasts), (firsts, lasts[:-1])) if fits(*sides)]:
        firsts, lasts = rng.choice(wider)
    answers = {"text": texts, "answer_start": [at - firsts[-1] for at in starts]}
    return row | {"context": context[firsts[-1] : lasts[-1]], "answers": answers}
