"""Text that a spreadsheet would take for something else is written after an apostrophe."""

import re

_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_AT_RISK = re.compile(
    rf"""'*+(?:                                                      # a cell's own apostrophes get one more
        [\t\r] | \s*[=+\-@]                                          # a formula
        | (?=\D*\d)(?:[\d\s.,:/%()$€£¥+\-et] | {_MONTH} | [ap]m)++\Z # a number, a date or a time
        | \s*(?:true | false | \#[\w/]+[!?]?)\s*\Z                   # a truth value or an error
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def protect(cell: str) -> str:
    return f"'{cell}" if _AT_RISK.match(cell) else cell


def unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _AT_RISK.match(cell) else cell
