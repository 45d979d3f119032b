"""English dates, numbers and amounts, which models trained on CoNLL-2003 do not label."""

_SMALL = (
    "(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
)
_FIGURE = (
    rf"(?:\d+(?:,\d{{3}})*(?:\.\d+)?|{_SMALL}(?:-{_SMALL})?)(?: (?:hundred|thousand|[mb]illion|trillion))*"
)
_ABOUT = "(?:(?i:about|around|approximately|roughly|nearly|almost|(?:more|less|fewer) than|at least|up to) )?"
_TO = "(?: ?[–-] ?| to )"
_NUMBER = rf"{_ABOUT}[−-]?{_FIGURE}(?:{_TO}{_FIGURE})?"

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_DAYS = f"{_DAY}(?:{_TO}{_DAY})?"
_YEAR = r"(?:\d{1,4} (?:BCE?|AD|CE)|AD \d{1,4}|(?:1\d|20)\d\d)"
_NTH = r"(?:\d\d?(?:st|nd|rd|th)|first|second|third|[a-z]+(?:[frxnlh]th))"
_PART = "(?:the )?(?:(?:early|mid|late)(?: and | to |[ -])){0,2}"
_DATE = (
    rf"(?:\d{{4}}-\d\d-\d\d|{_DAYS} (?:of )?{_MONTH}(?:,? {_YEAR})?|{_MONTH} {_DAYS}(?:, {_YEAR})?(?!\d)"
    rf"|{_PART}(?:\d{{3}}0s|{_NTH} (?:century|millennium)(?: BCE?| AD| CE)?)"
    rf"|(?:(?:early|mid|late)[ -])?(?:{_MONTH},? (?:of )?)?{_YEAR})"
)
_UNIT = (
    "(?:(?:square|cubic|nautical) )?(?:(?:kilo|centi|milli)?(?:met(?:re|er)|gram|lit(?:re|er))s?"
    "|(?:kilo|mega|giga)?watts?|(?:mile|yard|acre|hectare|tonne|ton|ounce|gallon|degree|knot|volt)s?"
    "|feet|foot|inch(?:es)?|km/h|km[2²]?|[cm]?m|kg|lb|ft|mi|mph|[kMG]W|°[CF])"
    "(?: (?:per|an|a) (?:second|hour))?"
)
_CURRENCY = "(?:(?:dollar|euro|pound|franc|crown|cent|shilling|peso|rupee|ducat)s|yen|yuan|kroner|lire)"

PATTERNS = {
    "MONEY": rf"{_ABOUT}(?:US)?[$£€¥]{_FIGURE}|{_NUMBER} {_CURRENCY}",
    "PERCENT": rf"{_NUMBER}(?: ?%| per ?cent)",
    "QUANTITY": rf"{_NUMBER}\s?{_UNIT}",
    "TIME": rf"\d\d?(?::\d\d)? ?[ap](?:\.m\.|m)|\d\d?:\d\d|{_NUMBER} (?:hour|minute|second)s?",
    "DATE": (
        rf"{_NUMBER} (?:(?:day|week|month|year|decade)s?|centuries)(?: (?:ago|later|earlier|old))?"
        rf"|[Bb]etween {_DATE} and {_DATE}|{_DATE}(?:{_TO}{_DATE}|[–/-]\d\d)?"
    ),
    "CARDINAL": _NUMBER,
}
