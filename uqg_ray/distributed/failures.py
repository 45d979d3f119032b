"""Bringing a worker's UserError back to the driver as the one line that it was."""

import contextlib
from collections.abc import Iterator

from uqg_ray.errors import UserError


@contextlib.contextmanager
def unwrapping_user_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if cause := _user_error(error):
            raise UserError(*cause.args) from None
        raise


def _user_error(error: BaseException | None) -> UserError | None:
    """Ray Core keeps the original in `cause`, Ray Data in `__cause__` and Ray Train in `worker_failures`."""
    if error is None:
        return None
    inner = [getattr(error, "cause", None), error.__cause__, *getattr(error, "worker_failures", {}).values()]
    found = next(filter(None, map(_user_error, inner)), None)
    return found or (error if isinstance(error, UserError) else None)
