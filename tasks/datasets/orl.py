"""`dataset=orl`: the ORL faces (Olivetti Research Laboratory; Samaria and Harter, 1994)."""

from typing import ClassVar

import pyarrow as pa

from .download import Download
from .folder import by_subfolder


class Orl(Download):
    archives: ClassVar[tuple[str, ...]] = ("att_faces.zip",)

    url: str = "https://www.cl.cam.ac.uk/Research/DTG/attarchive/pub/data/att_faces.zip"
    sha256: str = "509d763bd2276aa054d260d7f1000e8be212738134f2f83d8ff13bc2adf1c8ec"

    def manifest(self) -> pa.Table:
        return by_subfolder(self.home())
