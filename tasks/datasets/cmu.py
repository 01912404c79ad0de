"""`dataset=cmu`: CMU Face Images (Tom Mitchell, 1997), as the pose study uses them.

Only the quarter-size images with open eyes take part. Captures that the source marks `.bad` do not.
"""

import re
from typing import ClassVar

import pyarrow as pa

from .. import storage
from ..errors import InputError
from .download import Download

ROLES = {"neutral": "gallery", "happy": "gallery", "sad": "probe", "angry": "probe"}
_NAME = re.compile(
    rf"(?P<image>(?:.*/)?(?P<identity>\w+)_(?P<pose>[a-z]+)_(?P<expression>{'|'.join(ROLES)})_open_4\.pgm)"
)


class Cmu(Download):
    archives: ClassVar[tuple[str, ...]] = ("cmu-face-images.zip", "faces_4.tar.gz")
    subfolder: ClassVar[str] = "faces_4"

    url: str = "https://archive.ics.uci.edu/static/public/124/cmu+face+images.zip"
    sha256: str = "01a8b6cc58ac2f825f72abd6cf2b393df067c6529d96f7a90b22dede71b142cc"

    def manifest(self) -> pa.Table:
        folder = self.home()
        names = filter(None, map(_NAME.fullmatch, storage.files(folder) if storage.is_folder(folder) else []))
        rows = [{**name.groupdict(), "role": ROLES[name["expression"]]} for name in names]
        if not rows:
            raise InputError(f"dataset.path: {folder} is not a folder with files like an2i_up_sad_open_4.pgm")
        return pa.Table.from_pylist(rows)
