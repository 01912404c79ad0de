"""`dataset=folder`: one subfolder for each identity, holding its images at any depth."""

import logging
import posixpath

import pyarrow as pa

from .. import storage
from ..errors import InputError, listing
from ..settings import Location
from ..shards import PLAN
from .pictures import Pictures, is_image


class Folder(Pictures):
    path: Location

    def home(self) -> str:
        return self.path

    def manifest(self) -> pa.Table:
        return by_subfolder(self.path)


def by_subfolder(folder: str) -> pa.Table:
    """The manifest of the images below a folder, each with its first subfolder as its identity."""
    if not storage.is_folder(folder):
        raise InputError(f"dataset.path: {folder} is not a folder")
    files = [file for file in storage.files(folder) if not storage.is_hidden(file)]
    # A run's figures must not become an identity's images in the next run.
    runs = tuple(file.removesuffix(PLAN) for file in files if posixpath.basename(file) == PLAN)
    if "" in runs:
        raise InputError(f"dataset.path: {folder} holds a run's {PLAN}; give out a folder of its own")
    files = [file for file in files if not file.startswith(runs)]
    images = list(filter(is_image, files))
    if not images:
        raise InputError(f"dataset.path: {folder} holds no images")
    if loose := [image for image in images if "/" not in image]:
        raise InputError(f"{folder}: these images are in no identity's subfolder: {listing(loose)}")
    if strays := [file for file in files if "/" in file and not is_image(file)]:
        logging.getLogger(__name__).warning("Left out files that are not images: %s.", listing(strays))
    return pa.table({"image": images, "identity": [image.partition("/")[0] for image in images]})
