"""Saves in OUT the few faces that a report with `report.faces=true` shows."""

import io

import numpy as np
from PIL import Image, ImageOps

from ..analysis.report.thumbnails import Thumbnail, wanted
from ..tasks import images, storage
from ..tasks.datasets.pictures import Pictures
from ..tasks.errors import InputError
from ..tasks.qualities import ORIGINAL
from .planning import Plan

SIDE = 112


def check_images(plan: Plan) -> None:
    """Which faces are shown is known only after the search, so one probe stands for them."""
    _faces(plan, [Thumbnail(int(plan.cohort.probes[0]))])


def save_thumbnails(plan: Plan) -> None:
    """None at a quality whose degradations the config does not define."""
    defined = {name for name, quality in plan.config.quality.items() if quality.steps or name == ORIGINAL}
    thumbnails = sorted(each for each in wanted(plan.experiment) if each.quality in defined)
    for thumbnail, face in _faces(plan, thumbnails).items():
        storage.write(storage.join(plan.config.out, thumbnail.name(plan.experiment)), _png(face))


def _faces(plan: Plan, thumbnails: list[Thumbnail]) -> dict[Thumbnail, Image.Image]:
    """None for a data set without images."""
    config, dataset = plan.config, plan.config.dataset
    if not isinstance(dataset, Pictures):
        return {}
    pictures = dataset.pictures(plan.cohort, np.array([each.row for each in thumbnails], int))
    try:
        return {
            each: images.seen(
                dataset.folder(), picture, config.quality[each.quality], config.canvas, config.seed
            )
            for each, picture in zip(thumbnails, pictures, strict=True)
        }
    except images.BadImageError as error:
        raise InputError(
            f"report.faces=true needs the images, and cannot use {error} in {dataset.folder()}; "
            "dataset.root says where they are"
        ) from None


def _png(face: Image.Image) -> bytes:
    """Square, and with none of the photo's metadata."""
    square, file = ImageOps.pad(face, (SIDE, SIDE), color="white"), io.BytesIO()
    square.info.clear()
    square.save(file, "PNG")
    return file.getvalue()
