"""The font of each text in a figure, and the room that the text takes."""

import atexit
import shutil
import string
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from tempfile import mkdtemp

from fontTools import subset  # type: ignore[import-untyped]
from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.textpath import text_to_path

from .words import MINUS, printable

FAMILY = "DejaVu Sans"
_COMMON = frozenset(f"{string.ascii_letters}{string.digits}{string.punctuation} …{MINUS}")


def missing(families: Iterable[str]) -> list[str]:
    installed = {name.casefold() for name in fontManager.get_font_names()}
    return [each for each in families if each.casefold() not in installed]


def font_for(text: str) -> FontProperties:
    return FontProperties(fname=_cut_down() if _COMMON.issuperset(text) else None)


@cache
def _cut_down() -> Path:
    """The font with its common letters only, in a file that lasts until the process ends.

    Every PDF parses the whole of its font to embed a part. With the full one, that is half the report's time.
    """
    path = Path(mkdtemp(prefix="matesweep-font-"), "common.ttf")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    options = subset.Options(hinting=False, notdef_outline=True, name_IDs=["*"], glyph_names=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_COMMON))
    with subset.load_font(str(findfont(FAMILY)), options) as font:
        subsetter.subset(font)
        subset.save_font(font, str(path), options)
    return path


def width_of(text: str) -> float:
    """In inches."""
    return _width(printable(text), font_for(printable(text)))


@lru_cache(maxsize=4096)
def _width(text: str, font: FontProperties) -> float:
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 72


def shortened(text: str, room: float) -> str:
    """Without as much of its middle as it takes to fit, since names often differ only at one end."""
    keep, short = min(len(text), 200), text
    while keep > 2 and (width := width_of(short)) > room:
        keep = min(keep - 1, int(keep * room / width) + 1)
        short = f"{text[: (keep + 1) // 2]}…{text[len(text) - keep // 2 :]}"
    return short
