"""`dataset=lfw`: Labeled Faces in the Wild, funneled (Huang, Ramesh, Berg and Learned-Miller, 2007)."""

from typing import ClassVar

import pyarrow as pa

from ..settings import Count
from .download import Download
from .folder import by_subfolder


class Lfw(Download):
    archives: ClassVar[tuple[str, ...]] = ("lfw-funneled.tgz",)
    subfolder: ClassVar[str] = "lfw_funneled"

    url: str = "https://ndownloader.figshare.com/files/5976015"
    sha256: str = "b47c8422c8cded889dc5a13418c4bc2abbda121092b3533a83306f90d900100a"
    crop: Count | None = 128
    """The photos are 250x250 with the face in the centre. This square only approximates an alignment."""

    def manifest(self) -> pa.Table:
        return by_subfolder(self.home())
