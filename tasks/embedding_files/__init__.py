"""The four forms in which one matcher's embeddings at one quality are saved."""

from .. import layout
from .base import EmbeddingFile
from .folder import Folder
from .matrices import Npy, Npz
from .parquet import Parquet

__all__ = ["FORMS", "EmbeddingFile", "open_embeddings"]

FORMS: dict[str, type[EmbeddingFile]] = {".npz": Npz, ".npy": Npy, ".parquet": Parquet, layout.FOLDER: Folder}


def open_embeddings(location: str) -> EmbeddingFile:
    return FORMS[layout.suffix(location)](location)
