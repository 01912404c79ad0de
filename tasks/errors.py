"""The errors that users see as one message, with no traceback."""

from collections.abc import Iterable
from itertools import islice

SHOWN = 5


class InputError(Exception):
    """The user's input or config is wrong. The message names the file, row or key."""


class MissingError(InputError):
    """A file is not there."""


class RunError(Exception):
    """The run failed for a known reason that is not in its input, such as a full disk."""


def listing(offenders: Iterable[object], count: int | None = None) -> str:
    """The first few offenders and how many more there are. With `count`, only those few are read."""
    first = list(offenders if count is None else islice(offenders, SHOWN))
    more = (len(first) if count is None else count) - SHOWN
    return ", ".join(map(str, first[:SHOWN])) + (f" and {more:,} more" if more > 0 else "")
