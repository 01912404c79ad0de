"""The base of the public data sets, which are downloaded once into the user's cache folder."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from ..errors import RunError
from ..settings import Location
from .pictures import Pictures


class Download(Pictures):
    archives: ClassVar[tuple[str, ...]]
    """The name of the download, and of each archive inside it that leads to the images."""
    subfolder: ClassVar[str] = ""
    """Where the last archive has the images."""

    path: Location | None = None
    """An unpacked copy, to be used in place of a download."""
    url: str
    sha256: str

    def home(self) -> str:
        return self.path or str(self._downloaded())

    def _downloaded(self) -> Path:
        import pooch
        from filelock import FileLock

        folder = Path(pooch.os_cache("matesweep"), "datasets", f"{self.name}-{self.sha256[:12]}")
        try:
            if not folder.is_dir():
                folder.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent) as scratch:
                    if not folder.is_dir():
                        self._unpack(Path(scratch)).rename(folder)
        except (OSError, ValueError) as error:  # pooch's ValueError is a wrong checksum.
            raise RunError(
                f"cannot download {self.url}: {error}\nGive an unpacked copy as dataset.path."
            ) from None
        return folder

    def _unpack(self, folder: Path) -> Path:
        import pooch

        pooch.retrieve(self.url, f"sha256:{self.sha256}", self.archives[0], folder)
        for name in self.archives:
            unpack = pooch.Unzip if name.endswith(".zip") else pooch.Untar
            unpack(extract_dir="unpacked")(str(folder / name), "download", None)
            folder /= "unpacked"
        return folder / self.subfolder
