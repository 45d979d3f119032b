"""What a reader's score should be held against."""

from uqg_ray.corpus.sentences import Splitter
from uqg_ray.datasets.shards import read_rows
from uqg_ray.pipeline.folder import Manifest
from uqg_ray.qa.metrics import score
from uqg_ray.storage import Location

# F1 and exact match with no labels, by the name and size of the set. All of these have large readers.
_PUBLISHED: dict[tuple[str, int], dict[str, tuple[float, float | None]]] = {
    ("dev-v1.1", 10_570): {
        "Lewis et al. 2019": (56.4, None),
        "Kang et al. 2020": (60.2, 49.8),
        "Li et al. 2020": (71.4, None),
    },
    ("SQuAD", 10_507): {"Kang et al. 2020": (60.2, 49.8)},
}


def baselines(
    root: Location, name: str, gold: Manifest, splitter: Splitter
) -> dict[str, dict[str, float | None]]:
    rows = list(read_rows(root, gold.shards))
    closest = (row["context"][slice(*splitter.closest(row["question"], row["context"]))] for row in rows)
    golds = [row["answers"]["text"] for row in rows]
    found: dict[str, dict[str, float | None]] = {
        "the sentence most like the question": {**score(zip(closest, golds, strict=True))}
    }
    if not all(golds):
        found["always abstaining"] = {**score(("", own) for own in golds)}
    for work, (f1, exact) in _PUBLISHED.get((name, gold.rows), {}).items():
        found[f"{work}, with no labels"] = {"f1": f1, "exact_match": exact}
    return found
