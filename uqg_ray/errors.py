"""The error that a user can put right."""


class UserError(Exception):
    """A mistake in paths, settings or data. Its message is one line that names the cause."""


def first_line(error: BaseException) -> str:
    """What a library's exception says, short enough to quote in a UserError."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
