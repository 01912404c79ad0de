"""Faces that took aligning or degrading, kept for the next model of a pool."""

from collections.abc import Callable
from threading import Lock

from PIL import Image

KEPT_BYTES = 2**28
"""The most that a process spends on them."""


class _Kept:
    """Each model asks for them in the same order."""

    def __init__(self) -> None:
        self._faces: dict[object, Image.Image] = {}
        self._bytes = 0
        self._lock = Lock()

    def get(self, key: object, make: Callable[[], Image.Image]) -> Image.Image:
        if (face := self._faces.get(key)) is not None:
            return face
        face = make()
        face.load()
        with self._lock:
            if self._faces.setdefault(key, face) is face:
                self._bytes += 4 * face.width * face.height
            # The newest go first: in a cycle too long to hold, the oldest are the next to be asked for.
            while self._bytes > KEPT_BYTES:
                _, newest = self._faces.popitem()
                self._bytes -= 4 * newest.width * newest.height
        return face


kept_faces = _Kept()
