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


def program() -> int:
    """`main`, with standard error kept from Ray's C++ core, which raises false alarms and has its logs."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    faulthandler.enable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    return main()


def main(arguments: Sequence[str] | None = None) -> int:
    _log.addHandler(terminal := logging.StreamHandler())
    _log.propagate = False
    _log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        options = vars(_parser().parse_args(arguments))
        options.pop("command")(**options)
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
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="uqg", description=uqg_ray.__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(
        name: str, about: str, show: Callable[[Any], None], *, recipe: bool = False
    ) -> Callable[..., Any]:
        """Options that are not given are left out, so that the Python function's defaults hold."""
        own = commands.add_parser(name, help=about, description=about, argument_default=argparse.SUPPRESS)
        own.set_defaults(command=lambda **options: show(getattr(uqg_ray, name)(**options)))
        if recipe:
            own.add_argument(
                "--recipe", metavar="NAME_OR_FILE", help="quick, cpu, paper, cluster or a TOML file"
            )
            own.add_argument("--set", action="append", metavar="KEY=VALUE", help="change one recipe setting")
        for key, about_key in _READING.items() if recipe and name != "fetch" else ():
            setting = functools.partial(_corpus_setting, key)
            own.add_argument(
                f"--{key}", dest="set", action="append", type=setting, metavar="NAME", help=about_key
            )
        return own.add_argument

    add = command(
        "run",
        "the whole flow, from text to a scored reader; run it again to resume",
        _show_result,
        recipe=True,
    )
    add("--out", required=True, metavar="RUN", help="the run folder")
    add("--corpus", **_MANY, metavar="PATH", help="files, folders or URIs (default: the bundled sample)")
    add("--labels", **_MANY, metavar="FILE", help="QA files to fine-tune the reader on")
    add("--eval", **_MANY, metavar="FILE", help="QA files to score on (default: the sample's questions)")
    add("--until", metavar="STAGE", help="stop after this stage")

    add = command("generate", "questions for new text", _show_result, recipe=True)
    add("--corpus", **_MANY, required=True, metavar="PATH", help="files, folders or URIs")
    add("--out", required=True, metavar="DIR", help="gets questions/*.parquet")
    add("--model", metavar="RUN", help="the run whose student or teacher asks")
    add("--strategy", metavar="NAME", help="student (default), teacher, copy or lm")
    add("--limit", type=int, metavar="N", help="at most this many questions")

    add = command("train", "a reader from any QA files", _show_result, recipe=True)
    add("--data", **_MANY, required=True, metavar="FILE", help="QA files, or runs")
    add("--out", required=True, metavar="DIR", help="gets reader/")
    add("--init", metavar="MODEL", help="a run, a model folder or a name on the hub to fine-tune")

    add = command("evaluate", "exact match and F1 on a QA file", _show_json)
    add("gold", metavar="GOLD", help="a QA file")
    add("--model", metavar="DIR", help="a run, a reader's folder or a name on the hub")
    add("--predictions", metavar="FILE", help="a JSON object from question ids to answers")
    add("--encoding", help="of GOLD (default: utf-8)")

    command("fetch", "download a recipe's models, so that the run can be offline", _show_json, recipe=True)

    add = command("contexts", "print the contexts as they will be read, as JSON Lines", print)
    commands.choices["contexts"].set_defaults(command=_contexts)
    add("paths", nargs="+", metavar="PATH", help="files, folders or URIs")
    for key, about in _READING.items():
        add(f"--{key}", metavar="NAME", help=about)

    add = command("convert", "check QA data and write it in another format", _show_json)
    add("source", metavar="SOURCE", help="a QA file or a run")
    add("dest", metavar="DEST", help="the file to write")
    add("--format", help="squad, mrqa, jsonl, parquet or csv (default: as DEST's name says)")
    add("--min-score", type=float, metavar="SCORE", help="keep only questions that score at least this")
    add("--encoding", help="of SOURCE (default: utf-8)")

    add = command("bench", "questions a second on this machine, beside the peers", print)
    commands.choices["bench"].set_defaults(command=_bench)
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
    report = uqg_ray.bench(**options)
    if as_json:
        _show_json(report)
        return
    extensions = "".join(f", {name}" for name in report["extensions"])
    print("{device}, {instruction_set}{}, {threads} threads, {precision}\n".format(extensions, **report))
    print("| What | Ours | Against | Theirs | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    for row in report["comparisons"]:
        print(
            "| {what} | {ours:.1f} | {against} | {theirs:.4g} | {ratio:.2f} |".format(**row),
            row["target"] or "",
            "|",
        )
    for file, scores in report["reader"].items():
        print(f"\nThe reader trained on that student's questions: F1 {scores['f1']:.1f} on {file}", end="")
    print()


def _show_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False))


def _show_result(result: "uqg_ray.Result") -> None:
    if result.questions:
        print(f"\n{result.questions:,} questions, such as:")
    for row in result.examples:
        print(f"  {row['question']}  [{row['answers']['text'][0]}]")
    print()
    for reader, files in result.metrics.items():
        for file, scores in files.items():
            summary = "F1 {f1:.1f}, exact match {exact_match:.1f} ({total:,} questions)".format(**scores)
            print(f"{reader} on {file}: {summary}")
    for name, place in (result.outputs or {"run": result.folder}).items():
        print(f"{name + ':':<11}{place}")
