"""Which files in a folder a command wrote, and how to replace them all or not at all."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from diabfw import InputError

LEDGERS = ".diabfw"
UNFINISHED = "unfinished-"


def checksum(path: Path) -> str | None:
    """None for anything but a plain file."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in found)


class Ledger:
    def __init__(self, folder: Path, owner: str) -> None:
        self.folder, self._path = folder, folder / LEDGERS / f"{owner}.json"
        self.written: dict[str, str | None] = {}
        # Without a readable ledger nothing is ours, which is the safe mistake.
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            listed = dict(json.loads(self._path.read_bytes())["sha256"])
            self.written = {name: listed[name] for name in listed if _is_inside(folder, name)}

    def present(self) -> list[str]:
        return [name for name in self.written if os.path.lexists(self.folder / name)]

    def is_free(self, name: str) -> bool:
        """Whether writing this file would lose nothing of anyone else's."""
        path = self.folder / name
        if not os.path.lexists(path):
            parents = [self.folder / parent for parent in Path(name).parents[:-1]]
            return _is_inside(self.folder, name) and not any(map(Path.is_file, parents))
        return self.written.get(name) is not None and checksum(path) == self.written[name]

    def swap(self, work: Path, stale: Collection[str], last: str) -> None:
        """Move `work/new` into the folder. While `last` is absent, the folder is not whole."""
        names = sorted(files_in(work / "new"), key=lambda name: name == last)
        new = {name: checksum(work / "new" / name) for name in names}
        kept = {name: each for name, each in self.written.items() if name not in stale}
        leaving = [name for name in self.present() if name in new or name in stale]
        (work / "plan").write_text(json.dumps(new))
        (work / "ledger").write_text(json.dumps({"sha256": kept | new}, indent=1))
        try:
            for name in sorted(leaving, key=lambda name: name != last):
                if name in new:
                    _copy_permissions(self.folder / name, work / "new" / name)
                _move(self.folder / name, work / "old" / name)
            for name in names:
                _move(work / "new" / name, self.folder / name)
            (work / "ledger").replace(self._path)
        except BaseException:
            _undo(self.folder, work)
            raise
        for emptied in {(self.folder / name).parent for name in stale} - {self.folder}:
            with contextlib.suppress(OSError):
                emptied.rmdir()


def is_swapping(work: Path) -> bool:
    return (work / "ledger").exists()


@contextlib.contextmanager
def turn_in(folder: Path) -> Iterator[None]:
    """Wait until no other command is replacing files here. One that was killed at it is undone."""
    from filelock import FileLock

    with FileLock(folder / LEDGERS / "lock"):
        for work in _swaps(folder):
            try:
                _undo(folder, work)
            except FileExistsError as error:
                cause = f"a command was killed while it replaced the files in {folder}, and {error}"
                raise InputError(f"{cause}; move the first, and the rest is put back") from None
            shutil.rmtree(work)
        yield


def recover(folder: Path) -> None:
    """Put back the earlier files, where a command was killed while it replaced them."""
    if _swaps(folder):
        with turn_in(folder):
            pass


def _swaps(folder: Path) -> list[Path]:
    return list(filter(is_swapping, (folder / LEDGERS).glob(f"{UNFINISHED}*")))


def _undo(folder: Path, work: Path) -> None:
    planned: Mapping[str, str | None] = json.loads((work / "plan").read_bytes())
    for name, expected in reversed(list(planned.items())):
        moved = _is_inside(folder, name) and not os.path.lexists(work / "new" / name)
        if moved and expected and checksum(folder / name) == expected:
            _move(folder / name, work / "new" / name)
    for name in files_in(work / "old"):
        _move(work / "old" / name, folder / name)
    (work / "ledger").unlink()


def _is_inside(folder: Path, name: str) -> bool:
    """Neither `..` nor a linked subfolder may lead to somebody else's files."""
    return (folder / name).parent.resolve() == folder.resolve() / Path(name).parent and (
        not Path(name).is_absolute()
    )


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"{target} is in the way of {source}")
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _copy_permissions(old: Path, new: Path) -> None:
    with contextlib.suppress(PermissionError, AttributeError):  # Windows has no groups.
        os.chown(new, -1, old.stat().st_gid)
    shutil.copystat(old, new)  # With its access control list.
    os.utime(new)
