"""Public evaluation sets, fetched by name and checked against their checksums."""

import hashlib
import http.client
import urllib.request
from pathlib import Path
from typing import NamedTuple

from uqg_ray.errors import UserError, first_line
from uqg_ray.storage import Location

_MRQA = "https://s3.us-east-2.amazonaws.com/mrqa/release/v2/dev"
_SQUAD = "https://rajpurkar.github.io/SQuAD-explorer/dataset"


class PublicSet(NamedTuple):
    url: str
    md5: str  # the kind of checksum that MRQA publishes

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


PUBLIC_SETS = {
    "squad": PublicSet(f"{_SQUAD}/dev-v1.1.json", "3e85deb501d4e538b6bc56f786231552"),
    "mrqa-squad": PublicSet(f"{_MRQA}/SQuAD.jsonl.gz", "05f3f16c5c31ba8e46ff5fa80647ac46"),
    "mrqa-newsqa": PublicSet(f"{_MRQA}/NewsQA.jsonl.gz", "5c188c92a84ddffe2ab590ac7598bde2"),
    "mrqa-triviaqa": PublicSet(f"{_MRQA}/TriviaQA-web.jsonl.gz", "5c9fdc633dfe196f1b428c81205fd82f"),
    "mrqa-searchqa": PublicSet(f"{_MRQA}/SearchQA.jsonl.gz", "9217ad3f6925c384702f2a4e6d520c38"),
    "mrqa-hotpotqa": PublicSet(f"{_MRQA}/HotpotQA.jsonl.gz", "125a96846c830381a8acff110ff6bd84"),
    "mrqa-nq": PublicSet(f"{_MRQA}/NaturalQuestionsShort.jsonl.gz", "c0347eebbca02d10d1b07b9a64efe61d"),
}


def gold_file(name: str) -> str:
    """A public set's file, downloaded once. Any other name, or one that is a file here, is a path."""
    if name not in PUBLIC_SETS or Path(name).is_file():
        return name
    from huggingface_hub import cached_assets_path

    public = PUBLIC_SETS[name]
    file = cached_assets_path("uqg-ray", "sets") / public.file_name
    if not file.exists():
        try:
            with urllib.request.urlopen(public.url, timeout=60) as response:
                content = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise UserError(
                f"{name} cannot be fetched from {public.url} ({first_line(error)}); give a copy's path"
            ) from error
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != public.md5:
            raise UserError(f"{public.url} is not the file that {name} stands for: its checksum differs")
        Location.of(file).write_bytes(content)
    return str(file)
