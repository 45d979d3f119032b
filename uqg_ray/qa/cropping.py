"""Shorter contexts to learn from: the reader's training time grows with their length."""

from uqg_ray.corpus.sentences import split_sentences
from uqg_ray.datasets.schemas import Row
from uqg_ray.identity import seeded


def cropped(row: Row, words: int) -> Row:
    """The answer's sentence, and neighbours on either side up to a length that varies around `words`."""
    context, text, start = row["context"], row["answers"]["text"][0], row["answers"]["answer_start"][0]
    sentences = split_sentences(context)
    firsts = [0, *(first for first, _ in sentences[1:] if first <= start)]
    lasts = [len(context), *(last for _, last in sentences[-2::-1] if last >= start + len(text))]
    rng = seeded(row["id"], "crop")
    limit = words * rng.uniform(0.6, 1.4)

    def fits(first: list[int], last: list[int]) -> bool:
        return bool(first and last) and len(context[first[-1] : last[-1]].split()) <= limit

    while wider := [sides for sides in ((firsts[:-1], lasts), (firsts, lasts[:-1])) if fits(*sides)]:
        firsts, lasts = rng.choice(wider)
    answers = {"text": [text], "answer_start": [start - firsts[-1]]}
    return row | {"context": context[firsts[-1] : lasts[-1]], "answers": answers}
