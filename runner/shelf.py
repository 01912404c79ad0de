"""A folder's published results, and the swap of one run's for another's.

New results are written out in full before any old file is touched. Those of another run then move to
`earlier/`. After a kill at any moment, `results.json` still says whose each file is.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ..tasks import storage
from ..tasks.errors import InputError

RESULTS, EARLIER = "results.json", "earlier"
_STAGING = ".matesweep-staging"


class Contents(NamedTuple):
    """What results.json holds."""

    key: str = ""
    """The same for two runs only if their tables are."""
    finished: bool = False
    files: tuple[str, ...] = ()


class Shelf:
    def __init__(self, location: str) -> None:
        self.location = storage.absolute(location)

    def locate(self, *names: str) -> str:
        return storage.join(self.location, *names)

    def has(self, name: str) -> bool:
        return storage.exists(self.locate(name))

    def damaged(self, name: str) -> InputError:
        return InputError(f"{self.locate(name)} is damaged or is not matesweep's; move it away")

    def contents(self) -> Contents:
        content = storage.read_if_there(self.locate(RESULTS))
        try:
            listed = Contents() if content is None else Contents(**json.loads(content))
            # These files get moved and deleted, so none may be outside the folder.
            if not any(".." in name.split("/") for name in (listed.key, *listed.files)):
                return listed
        except ValueError, TypeError, AttributeError:
            pass
        raise self.damaged(RESULTS)

    def publish(
        self,
        key: str,
        records: Mapping[str, bytes],
        files: Iterable[tuple[str, bytes]],
        confirm: Callable[[], None] = lambda: None,
    ) -> str | None:
        """Make `files` the folder's results. Returns where another run's went, if there were any.

        `records` say what run it is, and are always there. `confirm` can still call the swap off.
        """
        staging = self.locate(_STAGING, key)
        try:
            names = [_staged(staging, name, content) for name, content in files]
            for name, content in records.items():
                _staged(staging, name, content)
            confirm()
            earlier = self._set_aside(key, records)
            stale = sorted(set(self.contents().files) - set(names))
            for name in records:
                storage.move(storage.join(staging, name), self.locate(name))
            self._list(Contents(key, False, (*names, *stale)))
            for name in names:
                storage.move(storage.join(staging, name), self.locate(name))
            self.remove(*stale)
            self._list(Contents(key, True, tuple(names)))
        finally:
            storage.delete_folder(self.locate(_STAGING))
        return earlier

    def _set_aside(self, key: str, records: Iterable[str]) -> str | None:
        old = self.contents()
        if old.key == key or not old.files:
            return None
        earlier = Shelf(self.locate(EARLIER, old.key))
        for name in records:
            if content := storage.read_if_there(self.locate(name)):
                storage.write(earlier.locate(name), content)
        if old.finished:
            earlier._list(old)
            self._list(old._replace(finished=False))
        for name in old.files:
            if storage.is_file(self.locate(name)):
                storage.move(self.locate(name), earlier.locate(name))
        self.remove(*old.files, RESULTS)
        return earlier.location

    def remove(self, *names: str) -> None:
        """Delete those of these files that are there, and their folders unless they hold others."""
        for name in names:
            storage.delete(self.locate(name))
        for top in {name.partition("/")[0] for name in names if "/" in name}:
            if not storage.files(self.locate(top)):
                storage.delete_folder(self.locate(top))

    def _list(self, contents: Contents) -> None:
        storage.write(self.locate(RESULTS), json.dumps(contents._asdict()).encode())


def _staged(staging: str, name: str, content: bytes) -> str:
    storage.write(storage.join(staging, name), content)
    return name
