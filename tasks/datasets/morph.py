"""`dataset=morph`: MORPH's own CSV, and a folder of aligned crops with any image suffix."""

from typing import ClassVar

from .manifest import Manifest


class Morph(Manifest):
    any_suffix: ClassVar[bool] = True
    usual_columns: ClassVar[dict[str, str]] = {"image": "photo", "identity": "id_num", "captured": "doa"}
