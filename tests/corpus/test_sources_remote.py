"""S3 and the Hugging Face hub, played by servers on loopback."""

import gzip
import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import boto3
import flask
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer
from werkzeug.serving import make_server

from tests.datasets.samples import example, examples, write_jsonl
from uqg_ray.corpus.contexts import contexts
from uqg_ray.corpus.sources import find_sources
from uqg_ray.datasets.export import convert
from uqg_ray.errors import UserError

ADA, BO = "Ada lives in Oslo.", "Bo lives in Lima."


def parquet(*records):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(records)), buffer)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def s3():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
            patch.setenv(f"AWS_{name}", "test")
        for name in ("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"):
            patch.setenv(f"AWS_{name}", os.devnull)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="library")
        yield client
        server.stop()


def test_a_corpus_on_s3(s3):
    s3.put_object(Bucket="library", Key="docs/a.txt.gz", Body=gzip.compress(ADA.encode()))
    s3.put_object(Bucket="library", Key="docs/more/b.parquet", Body=parquet({"id": "b", "text": BO}))
    rows = list(contexts("s3://library/docs/"))
    assert [(row["doc_id"], row["context"]) for row in rows] == [("a.txt.gz", ADA), ("b", BO)]
    (source,) = find_sources(["s3://library/docs/**/*.parquet"])
    assert (source.uri, source.name) == ("s3://library/docs/more/b.parquet", "more/b.parquet")
    assert [source.stamp] == [one.stamp for one in find_sources([source.uri])]
    assert "None" not in source.stamp
    with pytest.raises(UserError, match="s3://library/absent: no such file"):
        find_sources(["s3://library/absent"])


def test_questions_go_to_s3_and_come_back(s3, tmp_path):
    row = example(ADA, "Oslo")
    convert(write_jsonl(tmp_path / "in.jsonl", row), "s3://library/run/questions/0.parquet")
    convert("s3://library/run", "s3://library/out.json.gz")
    assert examples("s3://library/out.json.gz") == ([row], {})


@pytest.fixture
def hub():
    """The four calls that the hub's client makes to read a dataset."""
    files = {
        "README.md": b"This card describes the dataset.",
        "20231101.en/train-0.parquet": parquet({"id": "12", "title": "Ada", "text": ADA}),
        "20231101.es/train.jsonl.gz": gzip.compress(json.dumps({"id": "7", "text": BO}).encode()),
    }
    entries = [{"type": "file", "path": path, "size": len(data), "oid": path} for path, data in files.items()]
    entries += [
        {"type": "directory", "path": f"20231101.{language}", "oid": "0"} for language in ("en", "es")
    ]
    app, repo = flask.Flask("hub"), "/datasets/wikimedia/wikipedia"

    @app.get(f"/api{repo}")
    def info():
        return {"id": "wikimedia/wikipedia"}

    @app.get(f"/api{repo}/tree/main", defaults={"folder": ""})
    @app.get(f"/api{repo}/tree/main/<path:folder>")
    def tree(folder):
        return [entry for entry in entries if entry["path"].rpartition("/")[0] == folder]

    @app.post(f"/api{repo}/paths-info/main")
    def paths_info():
        return [entry for entry in entries if entry["path"] in flask.request.form.getlist("paths")]

    @app.get(f"{repo}/resolve/main/<path:path>")
    def download(path):
        return flask.send_file(io.BytesIO(files[path]), "application/octet-stream")

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


def test_a_corpus_on_the_hub(hub, tmp_path):
    script = (
        "from uqg_ray.corpus.contexts import contexts\n"
        "for path in ['wikipedia', 'hf://datasets/wikimedia/wikipedia']:\n"
        "    print([(row['doc_id'], row['context']) for row in contexts(path)])"
    )
    # The client reads its address when it is imported, so it gets a process of its own.
    env = {
        "HF_ENDPOINT": hub,
        "HF_HOME": str(tmp_path),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_XET": "1",
    }
    env["PYTHONPATH"] = str(Path(__file__).parents[2])
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env, text=True)
    assert output.splitlines() == [str([("12", ADA)]), str([("12", ADA), ("7", BO)])]
