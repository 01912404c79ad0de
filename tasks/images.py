"""From the bytes of a file to the face that a matcher sees: decoding, alignment and degradation."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageOps

from . import storage
from .datasets.pictures import Picture
from .errors import InputError, MissingError
from .qualities import Degradation, Quality
from .seeds import generator

VERSION = 1
MAX_PIXELS = 80_000_000
MAX_BYTES = 2**29
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000")
"""Pillow knows more, and hands some of them to other programs."""
CROP = 112
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
"""Where ArcFace's standard crop has the five landmarks, as x + yj."""


class BadImageError(InputError):
    """A file holds no usable face. The message is the reason alone, for the caller to put beside a name."""


@dataclass(frozen=True)
class Look:
    """What a quality does to a face. Without steps, the face is left as it is."""

    steps: tuple[Degradation, ...] = ()
    canvas: int = CROP
    seed: int = 0

    @cached_property
    def _random(self) -> list[bool]:
        return [step.arity > 1 for step in self.steps]

    def key(self) -> object:
        if not self.steps:
            return VERSION
        return VERSION, [step.key() for step in self.steps], self.canvas, any(self._random) and [self.seed]

    def apply(self, face: Image.Image, digest: str) -> Image.Image:
        """The draws come from the seed and the file's digest, so no other image has a say in them."""
        if not self.steps:
            return face
        face = resized(face, (self.canvas, self.canvas))
        draw = generator(self.seed, "degradation", int(digest, 16))
        for step, random in zip(self.steps, self._random, strict=True):
            face = step.function(face, *[draw] * random, **step.options)
        return face


def seen(folder: str, picture: Picture, quality: Quality, canvas: int, seed: int) -> Image.Image:
    """A face as matchers get it at a quality, before their own preprocessing. `Quality()` is the original.

    `folder` and `picture` come from a data set's `folder` and `pictures`. The mode is L or RGB.
    """
    try:
        content = read(folder, picture)
        return Look(quality.steps, canvas, seed).apply(cut(content, picture), digest_of(content))
    except BadImageError as error:
        raise BadImageError(f"{picture.file} ({error})") from None


def read(folder: str, picture: Picture) -> bytes:
    try:
        file = storage.open_input(storage.join(folder, picture.file))
    except InputError as error:
        raise BadImageError("no such file" if isinstance(error, MissingError) else error) from None
    with file:
        if file.size() > MAX_BYTES:
            raise BadImageError(f"{file.size():,} bytes; the limit is {MAX_BYTES:,}")
        return bytes(file.read())


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def opened(content: bytes, picture: Picture) -> Image.Image:
    """An image of which only the header has been read."""
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
    except Image.DecompressionBombError:
        raise BadImageError(f"the limit is {MAX_PIXELS:,} pixels") from None
    except OSError, ValueError:
        raise BadImageError("not an image in a known format") from None
    if image.width * image.height > MAX_PIXELS:
        raise BadImageError(f"{image.width}x{image.height}; the limit is {MAX_PIXELS:,} pixels")
    if picture.crop and not picture.landmarks and picture.crop > min(image.size):
        raise BadImageError(f"{image.width}x{image.height} is smaller than dataset.crop={picture.crop}")
    return image


def cut(content: bytes, picture: Picture) -> Image.Image:
    """The face in a file, upright, in mode L or RGB."""
    image = opened(content, picture)
    try:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        image = _eight_bits(image)
    except (OSError, ValueError, SyntaxError) as error:  # Pillow's SyntaxError is a broken PNG.
        raise BadImageError(error) from None
    if picture.landmarks:
        return _aligned(image, picture.landmarks)
    if picture.crop:
        left, top = ((side - picture.crop) // 2 for side in image.size)
        return image.crop((left, top, left + picture.crop, top + picture.crop))
    return image


def resized(face: Image.Image, size: tuple[int, int]) -> Image.Image:
    return face if face.size == size else face.resize(size, Image.Resampling.BICUBIC)


def _eight_bits(image: Image.Image) -> Image.Image:
    if image.mode in ("L", "RGB"):
        return image
    if image.mode[0] in "IF":
        # Pillow's own conversion cuts these off at 255, which turns a 16-bit face white.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise ValueError("its pixels are neither 8-bit nor 16-bit")
        return Image.fromarray(np.rint(values / 257).astype(np.uint8))
    return image.convert("L") if image.mode in ("1", "LA") else image.convert("RGBA").convert("RGB")


def _aligned(photo: Image.Image, landmarks: tuple[float, ...]) -> Image.Image:
    """The standard crop, by the similarity that brings the landmarks closest to the template."""
    # Pillow puts the centre of the first pixel at (0.5, 0.5).
    points, template = np.array(landmarks).view(complex) + (0.5 + 0.5j), TEMPLATE + (0.5 + 0.5j)
    centre = points.mean()
    if not (0 <= centre.real <= photo.width and 0 <= centre.imag <= photo.height):
        raise BadImageError(f"its landmarks lie outside its {photo.width}x{photo.height} pixels")
    # A similarity is z -> a z + b in the complex plane. Pillow wants the one from the crop to the photo.
    a = np.vdot(points - centre, points - centre) / np.vdot(points - centre, template - template.mean())
    b = centre - a * template.mean()
    # Sampling alone would skip most pixels of a large face, so they are averaged first.
    factor = min(max(int(abs(a)), 1), *photo.size)
    a, b = a / factor, b / factor
    matrix = (a.real, -a.imag, b.real, a.imag, a.real, b.imag)
    return photo.reduce(factor).transform(
        (CROP, CROP), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    )
