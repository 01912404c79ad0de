"""How a face becomes a model's input. It is stated or taken from a preset, and never guessed."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from .images import resized
from .settings import Count, OneOrMore, Settings

Side = Annotated[Count, Field(le=2048)]
_AnyCase = BeforeValidator(lambda value: str(value).upper())

_ARCFACE = {"size": 112, "layout": "NCHW", "channels": "RGB", "mean": 127.5, "std": 127.5}
PRESETS: dict[str, dict[str, Any]] = {
    "arcface": _ARCFACE,
    "cvlface": _ARCFACE,
    "adaface": _ARCFACE | {"channels": "BGR", "output": "0"},
    "arcface-mxnet": _ARCFACE | {"mean": 0, "std": 1},
    "sface": _ARCFACE | {"mean": 0, "std": 1},
}


class Preprocessing(Settings):
    """In place of these keys: a preset's name, or `preset` and the keys that differ from it."""

    size: Side
    layout: Annotated[Literal["NCHW", "NHWC"], _AnyCase]
    channels: Annotated[Literal["RGB", "BGR"], _AnyCase]
    mean: Annotated[tuple[float, ...], OneOrMore]
    """On 0-255 values: one number, or three in the model's order of channels. So is `std`."""
    std: Annotated[tuple[PositiveFloat, ...], OneOrMore]
    output: str | None = None
    """The name of the embedding, or else its place from 0, in a model with several outputs."""

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, value: Any) -> Any:
        value = {"preset": value} if isinstance(value, str) else value
        if not isinstance(value, dict) or "preset" not in value:
            return value
        stated = dict(value)
        if (name := str(stated.pop("preset"))) not in PRESETS:
            raise ValueError(f"{name} is not one of the presets {', '.join(PRESETS)}")
        return PRESETS[name] | stated

    @model_validator(mode="after")
    def _fits_pixels(self) -> Preprocessing:
        if not {len(self.mean), len(self.std)} <= {1, 3}:
            raise ValueError("mean and std are one number or three")
        if all(0 < each < 1 for each in self.mean) and max(self.std) <= 1:
            raise ValueError(
                "mean and std are on 0-255 values, not 0-1 as in torchvision: multiply them by 255"
            )
        return self

    @property
    def shape(self) -> tuple[int, int, int]:
        return (3, self.size, self.size) if self.layout == "NCHW" else (self.size, self.size, 3)

    @property
    def is_raw(self) -> bool:
        return set(self.mean) == {0} and set(self.std) == {1}

    def tensor(self, faces: Sequence[Image.Image], dtype: str) -> NDArray[Any]:
        side = self.size
        packed = b"".join(_rgb(resized(face, (side, side))).tobytes("raw", self.channels) for face in faces)
        pixels = np.frombuffer(packed, np.uint8).reshape(len(faces), side, side, 3)
        if self.layout == "NCHW":
            pixels = pixels.transpose(0, 3, 1, 2)
        if self.is_raw:
            return pixels.astype(dtype, order="C")
        mean, std = _spread(self)
        values = pixels.astype(np.float32, order="C")
        values -= mean
        if set(self.std) != {1}:
            values /= std
        return values.astype(dtype, copy=False)

    def mirrored(self, tensor: NDArray[Any]) -> NDArray[Any]:
        return np.flip(tensor, self.layout.index("W")).copy()


def _rgb(face: Image.Image) -> Image.Image:
    return face if face.mode == "RGB" else face.convert("RGB")


@lru_cache(maxsize=1)
def _spread(preprocessing: Preprocessing) -> list[NDArray[np.float32]]:
    """The mean and std for a whole row of pixels. NumPy is slow along an axis of three."""
    shape = (3, 1, 1) if preprocessing.layout == "NCHW" else (preprocessing.size, 3)
    return [np.resize(np.array(each, np.float32), shape) for each in (preprocessing.mean, preprocessing.std)]
