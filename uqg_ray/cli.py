"""The `uqg` command. Data goes to standard output; progress and messages go to standard error."""

import argparse
import faulthandler
import functools
import io
import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import uqg_ray
from uqg_ray import showing
from uqg_ray.errors import UserError

_log = logging.getLogger("uqg_ray")
_MANY: dict[str, Any] = {"action": "extend", "nargs": "+"}
_READING = {
    "encoding": "of the text files (default: utf-8)",
    "text-column": "where a table keeps its text, if its name doesn't say",
    "id-column": "the same for documents' ids",
    "title-column": "the same for titles",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see {self.prog} --help)")


def program(arguments: Sequence[str] | None = None) -> int:
    """`main`, with standard error kept from Ray's C++ core, which raises false alarms and has its logs."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    faulthandler.enable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    return main(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    _log.addHandler(terminal := logging.StreamHandler())
    _log.propagate = False
    _log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        options = vars(_parser().parse_args(arguments))
        return options.pop("command")(**options) or 0
    except UserError as error:
        print("uqg:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("uqg: interrupted; finished work is kept", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        _log.removeHandler(terminal)
        _log.propagate = True


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="uqg", description=uqg_ray.__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(
        name: str,
        about: str,
        show: Callable[[Any], int | None] = print,
        *,
        recipe: bool = False,
        runs: Callable[..., None] | None = None,
    ) -> Callable[..., Any]:
        """It shows the result of the function of its name, unless `runs` does all the work.

        Options that are not given are left out, so that the function's defaults hold.
        """
        own = commands.add_parser(name, help=about, description=about, argument_default=argparse.SUPPRESS)
        own.set_defaults(command=runs or (lambda **options: show(getattr(uqg_ray, name)(**options))))
        if recipe:
            own.add_argument(
                "--recipe", metavar="NAME_OR_FILE", help="quick, cpu, paper, cluster, bidaf or a TOML file"
            )
            own.add_argument("--set", action="append", metavar="KEY=VALUE", help="change one recipe setting")
        for key, about_key in _READING.items() if recipe and name not in ("fetch", "smoke") else ():
            setting = functools.partial(_corpus_setting, key)
            own.add_argument(
                f"--{key}", dest="set", action="append", type=setting, metavar="NAME", help=about_key
            )
        return own.add_argument

    add = command(
        "run",
        "the whole flow, from text to a scored reader; run it again to resume",
        showing.result,
        recipe=True,
    )
    add("--out", required=True, metavar="RUN", help="the run folder")
    add("--corpus", **_MANY, metavar="PATH", help="files, folders or URIs (default: the bundled sample)")
    add("--labels", **_MANY, metavar="FILE", help="QA files to fine-tune the reader on")
    add("--eval", **_MANY, metavar="FILE", help="QA files to score on (default: the sample's questions)")
    add("--until", metavar="STAGE", help="stop after this stage")
    add("--dry-run", action="store_true", help="check everything, and show which stages would run")

    add = command("generate", "questions for new text", showing.result, recipe=True)
    add("--corpus", **_MANY, required=True, metavar="PATH", help="files, folders or URIs")
    add("--out", required=True, metavar="DIR", help="gets questions/*.parquet")
    add("--model", metavar="RUN", help="the run whose student or teacher asks")
    add("--strategy", metavar="NAME", help="student (default), teacher, copy, lm, related or intro-cloze")
    add("--limit", type=int, metavar="N", help="at most this many questions")

    add = command("train", "a reader from any QA files", showing.result, recipe=True)
    add("--data", **_MANY, required=True, metavar="FILE", help="QA files, or runs")
    add("--out", required=True, metavar="DIR", help="gets reader/")
    add("--init", metavar="MODEL", help="a run, a model folder or a name on the hub to fine-tune")

    add = command("evaluate", "exact match and F1 on a QA file", _show_json)
    add("gold", metavar="GOLD", help="a QA file")
    add("--model", metavar="DIR", help="a run, a reader's folder or a name on the hub")
    add("--predictions", metavar="FILE", help="a JSON object from question ids to answers")
    add("--always-answer", action="store_true", help="never abstain, as SQuAD 1.1 expects")
    add("--encoding", help="of GOLD (default: utf-8)")

    add = command("ask", "answer a question from one document", _show_json)
    add("question", metavar="QUESTION")
    add("--model", required=True, metavar="DIR", help="a run, a reader's folder or a name on the hub")
    add("--context", required=True, metavar="FILE", help="a document of any length")
    add("--encoding", help="of FILE (default: utf-8)")

    add = command("sweep", "a grid of trials, with tables, a plot and verdicts", showing.sweep, recipe=True)
    add("name", metavar="SWEEP", help="a TOML file, or a shipped sweep such as own-labels or table-3")
    add("--out", required=True, metavar="DIR", help="gets results.csv, summary.md and plot.png")
    add("--corpus", **_MANY, metavar="PATH", help="the text that synthetic questions are made from")
    add("--labels", **_MANY, metavar="FILE", help="QA files to learn from")
    add("--eval", **_MANY, metavar="FILE", help="QA files, or names of public sets, to score on")
    add("--eval-sample", type=int, metavar="N", help="score on a fixed sample of each set")
    add("--model", metavar="RUN", help="start from this run's reader, and generate nothing")
    add("--outside", metavar="FILE", help="somebody else's questions, for trials that compare with them")
    add("--grid", action="append", metavar="KEY=[VALUES]", help="add or replace one axis")

    add = command("status", "stages, rows, rate, time left and dropped rows", runs=_status)
    add("run", metavar="RUN")
    add("--json", action="store_true", dest="as_json", help="print JSON in place of a table")

    command("report", "write a run's report.html")("run", metavar="RUN")

    add = command(
        "smoke", "prove a cluster on a tiny run, and estimate the real one", _show_json, recipe=True
    )
    add(
        "--out",
        required=True,
        metavar="DIR",
        help="a scratch folder on the storage that the real run will use",
    )
    add("--corpus-contexts", type=int, metavar="N", help="how many paragraphs the real corpus has")

    command("fetch", "download a recipe's models, so that the run can be offline", _show_json, recipe=True)

    add = command("contexts", "print the contexts as they will be read, as JSON Lines", runs=_contexts)
    add("paths", nargs="+", metavar="PATH", help="files, folders or URIs")
    for key, about in _READING.items():
        add(f"--{key}", metavar="NAME", help=about)

    add = command("convert", "check QA data and write it in another format", _show_json)
    add("source", metavar="SOURCE", help="a QA file or a run")
    add("dest", metavar="DEST", help="the file to write")
    add("--format", help="squad, mrqa, jsonl, parquet or csv (default: as DEST's name says)")
    add("--min-score", type=float, metavar="SCORE", help="keep only questions that score at least this")
    add("--encoding", help="of SOURCE (default: utf-8)")

    add = command("bench", "questions a second on this machine, beside the peers", runs=_bench)
    add("--corpus", **_MANY, metavar="PATH", help="the paragraphs to time on (default: the bundled sample)")
    add("--model", metavar="RUN", help="also time `generate` as a whole, with this run's student")
    add("--random-weights", action="store_true", help="download nothing")
    add("--json", action="store_true", dest="as_json", help="print JSON in place of a table")
    return parser


def _corpus_setting(option: str, value: str) -> str:
    return f"corpus.{option.replace('-', '_')}={json.dumps(value, ensure_ascii=False)}"


def _contexts(paths: list[str], **settings: Any) -> None:
    from uqg_ray.corpus.contexts import CorpusSettings

    dropped: Counter[str] = Counter()
    for row in uqg_ray.contexts(paths, settings=CorpusSettings(**settings), dropped=dropped):
        print(json.dumps(row, ensure_ascii=False))
    for reason, count in (+dropped).most_common():
        _log.info("%s: %s", reason, f"{count:,}")


def _bench(as_json: bool = False, **options: Any) -> None:
    (_show_json if as_json else showing.bench)(uqg_ray.bench(**options))


def _status(run: str, as_json: bool = False) -> None:
    (_show_json if as_json else showing.status)(uqg_ray.status(run))


def _show_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False))
