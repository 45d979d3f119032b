"""Small files for the tests of reading and writing."""

import json
from collections import Counter

from uqg_ray.datasets.qa_files import read_examples


def example(context, answer, *, id="q1", question="Which?", title="", **extra):
    answers = {"text": [answer], "answer_start": [context.index(answer)]} if answer else None
    answers = answers or {"text": [], "answer_start": []}
    return {"id": id, "title": title, "context": context, "question": question, "answers": answers} | extra


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return str(path)


def write_jsonl(path, *records):
    return write(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def examples(path, **options):
    dropped = Counter()
    return list(read_examples(str(path), dropped, **options)), dropped
