"""Degradations. Each public function is a step that a quality in the config can name."""

from typing import Literal

import numpy as np
from PIL import Image, ImageFilter
from pydantic import PositiveFloat, PositiveInt

Filter = Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]


def blur(image: Image.Image, draw: np.random.Generator, *, sigma: PositiveFloat) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(sigma))


def resolution(
    image: Image.Image, draw: np.random.Generator, *, size: PositiveInt, filter: Filter = "bicubic"
) -> Image.Image:
    """Down to `size` pixels a side, and up again."""
    resampling = Image.Resampling[filter.upper()]
    return image.resize((size, size), resampling).resize(image.size, resampling)
