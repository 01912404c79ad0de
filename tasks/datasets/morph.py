"""`dataset=morph`: MORPH's own CSV, and a folder of aligned crops with any image suffix."""

from collections import defaultdict
from pathlib import PurePosixPath
from typing import ClassVar

from .. import storage
from ..errors import InputError, listing
from .manifest import Manifest
from .pictures import is_image


class Morph(Manifest):
    usual_columns: ClassVar[dict[str, str]] = {"image": "photo", "identity": "id_num", "captured": "doa"}

    def files_of(self, images: list[str]) -> list[str]:
        """By name alone, in any subfolder. An id with no file stands for itself, and so is unreadable."""
        known = defaultdict(list)
        for file in filter(is_image, storage.files(self.folder())):
            known[PurePosixPath(file).stem].append(file)
        found = [known.get(PurePosixPath(image).stem, [image]) for image in images]
        if unclear := [" or ".join(files) for files in found if len(files) > 1]:
            raise InputError(f"{self.folder()} has several files for one image: {listing(unclear)}")
        return [files[0] for files in found]
