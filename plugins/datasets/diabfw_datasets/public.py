"""What the public tables share: a card, and a file that is bundled, downloaded or put in place."""

import functools
import os
import shutil
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import attrs
import platformdirs

from diabfw import DataRequest, InputError
from diabfw_kit.tables.dataset import TableDataset

if TYPE_CHECKING:
    from diabfw_kit.tables.raw import RawTable

_SECONDS_TO_ANSWER = 20


@attrs.frozen(kw_only=True)
class Card:
    source: str
    licence: str
    citation: str
    faults: tuple[str, ...]


@attrs.frozen(kw_only=True)
class Download:
    url: str
    sha256: str | None
    """None where only the table's values can be checked."""
    zipped: bool = False


def data_folder() -> Path:
    folder = os.environ.get("DIABFW_DATA") or Path(platformdirs.user_cache_dir("diabfw"), "data")
    return Path(folder).expanduser()


@functools.lru_cache(maxsize=4)
def _read_once(
    path: Path, _modified: int, wanted: tuple[str, ...], encoding: str | None
) -> RawTable:
    """`diabfw reproduce` loads a table once for each seed, and Dryad's workbook takes seconds."""
    from diabfw_kit.tables.files import read_table

    return read_table(path, wanted, encoding=encoding)


class PublicTable(TableDataset):
    name: ClassVar[str]
    card: ClassVar[Card]
    file_name: ClassVar[str]
    rows: ClassVar[int | None] = None
    """Checked after a download that has no checksum."""
    bundled: ClassVar[bool] = False
    download: ClassVar[Download | None] = None
    by_hand: ClassVar[str] = ""
    """Where a person can get the file."""
    text_encoding: ClassVar[str | None] = None

    @classmethod
    def location(cls) -> Path:
        folder = Path(__file__).parent / "data" if cls.bundled else data_folder() / cls.name
        return folder / cls.file_name

    @classmethod
    def how_to_get(cls) -> str:
        by_hand = f"get {cls.file_name!r} from {cls.by_hand} and save it as {cls.location()}"
        return f"run `diabfw datasets fetch {cls.name}`, or {by_hand}" if cls.download else by_hand

    @classmethod
    def absence(cls) -> str:
        return f"the table {cls.name} is not here; {cls.how_to_get()}"

    @classmethod
    def fetch(cls) -> Path:
        """Download the file, unless it is already here. Only a checked file is put in place."""
        target, download = cls.location(), cls.download
        if target.is_file():
            return target
        if download is None:
            raise InputError(f"{cls.name} needs a login at its source, so {cls.how_to_get()}")
        import pooch

        pooch.get_logger().setLevel("WARNING")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                # Zenodo limits the rate of the default agent of `requests`.
                agent = {"User-Agent": f"diabfw/{metadata.version('diabfw')}"}
                downloader = pooch.HTTPDownloader(timeout=_SECONDS_TO_ANSWER, headers=agent)
                name = "archive.zip" if download.zipped else cls.file_name
                got = pooch.retrieve(
                    download.url, download.sha256, name, scratch, downloader=downloader
                )
                if download.zipped:
                    got = zipfile.ZipFile(got).extract(cls.file_name, scratch)
                if download.sha256 is None and (found := cls._read(Path(got)).rows) != cls.rows:
                    raise ValueError(f"it has {found:,} rows, not {cls.rows:,}")
                shutil.move(got, target)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            by_hand = f"Get {cls.file_name!r} from {cls.by_hand} and save it as {target}"
            raise InputError(f"could not download {cls.name} ({error!s:.300}). {by_hand}") from None
        return target

    @classmethod
    def _read(cls, path: Path) -> RawTable:
        return _read_once(path, path.stat().st_mtime_ns, tuple(cls.units), cls.text_encoding)

    def read(self, request: DataRequest) -> RawTable:
        # A run never reaches the network: only `diabfw datasets fetch` does.
        if not self.location().is_file():
            raise InputError(self.absence())
        return self._read(self.location())
