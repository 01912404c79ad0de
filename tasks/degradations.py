"""Degradations. Each public function is a step that a quality in the config can name.

A step takes the face on the canvas, in mode L or RGB, and its settings as keyword-only arguments. One that is
random takes a seeded generator second, and only then do its embeddings depend on the seed.
"""

import io
from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageFilter
from pydantic import Field, PositiveFloat, PositiveInt

type Filter = Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]


def blur(image: Image.Image, *, sigma: PositiveFloat) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(sigma))


def resolution(image: Image.Image, *, size: PositiveInt, filter: Filter = "bicubic") -> Image.Image:
    """Down to `size` pixels a side, and up again."""
    resampling = Image.Resampling[filter.upper()]
    return image.resize((size, size), resampling).resize(image.size, resampling)


def jpeg(image: Image.Image, *, quality: Annotated[int, Field(ge=1, le=100)]) -> Image.Image:
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=quality)
    return Image.open(saved)


def noise(image: Image.Image, draw: np.random.Generator, *, sigma: PositiveFloat) -> Image.Image:
    """Gaussian, on 0-255 values, and independent for each pixel and channel."""
    return Image.fromarray(np.rint(draw.normal(np.asarray(image), sigma)).clip(0, 255).astype(np.uint8))
