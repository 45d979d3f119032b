"""The commands' results, as a person reads them in a terminal."""

from collections import Counter
from datetime import timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uqg_ray import Result, SweepResult


def result(made: "Result") -> None:
    if made.plan:
        _table([[f"{name}:", finding] for name, finding in made.plan.items()])
        return
    if made.questions:
        print(f"\n{made.questions:,} questions{', such as' * (made.questions > len(made.examples))}:")
    for row in made.examples:
        line = f"{row['question']}  [{next(iter(row['answers']['text']), 'no answer')}]"
        print(" ", "".join(character if character.isprintable() else " " for character in line))
    print()
    for reader, files in made.metrics.items():
        for file, scores in files.items():
            summary = "F1 {f1:.1f}, exact match {exact_match:.1f} ({total:,} questions)".format(**scores)
            print(f"{reader} on {file}: {summary}")
    _table([[f"{name}:", place] for name, place in made.outputs.items()])


def sweep(made: "SweepResult") -> int:
    print(f"\n{made.summary}\nresults.csv, plot.png and predictions/ are in {made.folder}")
    return int(made.failed)


def status(found: dict[str, Any]) -> None:
    driver = " as process {pid} on {host}".format(**found["driver"]) if found["driver"] else ""
    print("{folder}: `uqg {command}`, {state}".format(**found) + driver + "\n")

    def line(stage: dict[str, Any]) -> list[str]:
        rows, rate = (stage.get(key) for key in ("rows", "rate"))
        times = (stage.get(key) for key in ("seconds", "seconds_left"))
        return [
            stage["stage"],
            stage["state"] + (", {done:,} of {total:,} {unit}s".format(**stage) if "total" in stage else ""),
            "" if rows is None else f"{rows:,}",
            "" if rate is None else f"{rate:,.1f}",
            *("" if seconds is None else str(timedelta(seconds=round(seconds))) for seconds in times),
            ", ".join(f"{reason}: {n:,}" for reason, n in Counter[str](stage.get("dropped")).most_common()),
        ]

    _table([["Stage", "State", "Rows", "A second", "Time", "Left", "Dropped"], *map(line, found["stages"])])
    if found["logs"]:
        print("\nRay's logs, on the driver's machine:", found["logs"])


def bench(report: dict[str, Any]) -> None:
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


def _table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
