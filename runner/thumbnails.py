"""Saves in OUT the few faces that a report with `report.faces=true` shows."""

import io

import numpy as np
from PIL import Image, ImageOps

from ..analysis.report.thumbnails import wanted
from ..tasks import images, storage
from ..tasks.datasets.pictures import Pictures
from ..tasks.errors import InputError
from ..tasks.qualities import ORIGINAL
from .planning import Plan

SIDE = 112


def save_thumbnails(plan: Plan) -> None:
    """None for a data set without images, or at a quality whose degradations the config does not define."""
    config, dataset, experiment = plan.config, plan.config.dataset, plan.experiment
    if not isinstance(dataset, Pictures):
        return
    defined = {name for name, quality in config.quality.items() if quality.steps or name == ORIGINAL}
    thumbnails = sorted(each for each in wanted(experiment) if each.quality in defined)
    pictures = dataset.pictures(plan.cohort, np.array([each.row for each in thumbnails], int))
    try:
        faces = [
            images.seen(dataset.folder(), picture, config.quality[each.quality], config.canvas, config.seed)
            for each, picture in zip(thumbnails, pictures, strict=True)
        ]
    except images.BadImageError as error:
        raise InputError(
            f"report.faces=true needs the images, and cannot use {error} in {dataset.folder()}; "
            "dataset.root says where they are"
        ) from None
    for thumbnail, face in zip(thumbnails, faces, strict=True):
        storage.write(storage.join(experiment.root, thumbnail.name(experiment)), _png(face))


def _png(face: Image.Image) -> bytes:
    """Square, and with none of the photo's metadata."""
    square, file = ImageOps.pad(face, (SIDE, SIDE), color="white"), io.BytesIO()
    square.info.clear()
    square.save(file, "PNG")
    return file.getvalue()
