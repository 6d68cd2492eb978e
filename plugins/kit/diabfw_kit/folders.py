"""Where a command writes. It replaces only what it wrote before, and nobody has changed since."""

import contextlib
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from diabfw import InputError, Staging
from diabfw_kit.ledger import (
    LEDGERS,
    UNFINISHED,
    Ledger,
    checksum,
    files_in,
    is_swapping,
    recover,
    turn_in,
)

_MOST_NAMED = 5


class Destination(Staging):
    """A folder for a command's files. It is checked at once, and untouched until they are whole.

    `owner` names the command: only what the same owner wrote can be replaced, and only with
    `overwrite`. `files` are those known in advance; the first is written last, to mark the
    whole. Without `out`, the folder is a new one, `runs/NAME-TIME`. With `amend`, the owner's
    other files stay.
    """

    def __init__(
        self,
        out: str | Path | None,
        owner: str,
        files: Sequence[str],
        *,
        name: str = "",
        overwrite: bool = False,
        amend: bool = False,
        inputs: Iterable[Path] = (),
    ) -> None:
        self._fresh_name = f"{name or owner}-{time.strftime('%Y%m%d-%H%M%S')}"
        self.folder = Path("runs", self._fresh_name) if out is None else Path(out).expanduser()
        self._owner, self._files, self._is_fresh = owner, files, out is None
        self._overwrite, self._amend, self._is_whole = overwrite or amend, amend, True
        parents = (self.folder, *self.folder.absolute().parents)
        nearest = next(filter(os.path.lexists, parents))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"cannot write {self.folder}: {nearest} is not a writable folder")
        if out is not None:
            recover(self.folder)
            self._refuse_inputs(inputs)
            if not amend and (obstacle := self._obstacle(files)):
                raise InputError(obstacle)

    def _refuse_inputs(self, inputs: Iterable[Path]) -> None:
        outputs = [self.folder / name for name in (*self._files, *self._ledger().written)]
        for given, output in itertools.product(inputs, outputs):
            if given.exists() and output.exists() and given.samefile(output):
                raise InputError(f"{output} is an input of this command; choose another --out")

    def _ledger(self) -> Ledger:
        return Ledger(self.folder, self._owner)

    def _obstacle(self, names: Iterable[str]) -> str:
        ledger = self._ledger()
        earlier = [] if self._amend else ledger.present()
        taken = [name for name in dict.fromkeys([*names, *earlier]) if not ledger.is_free(name)]
        fix = "choose another --out, or move what you want to keep and delete the rest"
        if changed := [name for name in taken if name in ledger.written]:
            return f"{self._listed(changed)}, changed since diabfw wrote there; {fix}"
        if taken:
            return f"{self._listed(taken)}, with no record that this command wrote there; {fix}"
        if earlier and not self._overwrite:
            return f"{self._listed(earlier[-1:])}; choose another --out, or pass --overwrite"
        return ""

    def _listed(self, names: Sequence[str]) -> str:
        more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
        return f"{self.folder.absolute()} holds {', '.join(names[:_MOST_NAMED])}{more}"

    def in_the_way(self, scratch: Path) -> list[str]:
        """The files in `scratch` that would replace different ones of somebody else's."""
        ledger = self._ledger()
        taken = [name for name in files_in(scratch) if not ledger.is_free(name)]
        return [name for name in taken if checksum(scratch / name) != checksum(self.folder / name)]

    def spare_earlier(self) -> None:
        self._is_whole = False

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """A scratch folder, whose files all move into place at the end.

        Where they cannot, the earlier files stay, the new ones go to a subfolder, and the error
        names both the cause and that subfolder.
        """
        if self._is_fresh:
            self.folder = _new_folder(self.folder)
        (self.folder / LEDGERS).mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=UNFINISHED, dir=self.folder / LEDGERS))
        try:
            (work / "new").mkdir()
            yield work / "new"
            with turn_in(self.folder):
                self._place(work)
        finally:
            if not is_swapping(work):  # Otherwise it holds earlier files, for `recover`.
                shutil.rmtree(work, ignore_errors=True)
            with contextlib.suppress(OSError):
                (self.folder / LEDGERS).rmdir()

    def _place(self, work: Path) -> None:
        ledger, scratch = self._ledger(), work / "new"
        if obstacle := self._obstacle(self.in_the_way(scratch)):
            raise InputError(f"{obstacle}. The new files are in {self._divert(work)}")
        if not self._is_whole and ledger.present():
            self._divert(work)
            return
        for name in files_in(scratch):
            if not ledger.is_free(name):  # Somebody else's, and the same already.
                (scratch / name).unlink()
        try:
            ledger.swap(work, () if self._amend else ledger.written, self._files[0])
        except OSError as error:
            if is_swapping(work):
                raise
            cause = f"cannot replace the files in {self.folder} ({error}); is one of them open?"
            kept = f"They are as they were, and the new ones are in {self._divert(work)}"
            raise OSError(f"{cause} {kept}") from error

    def _divert(self, work: Path) -> Path:
        self.folder = _new_folder(self.folder / self._fresh_name)
        (self.folder / LEDGERS).mkdir()
        self._ledger().swap(work, (), self._files[0])
        return self.folder


def _new_folder(wanted: Path) -> Path:
    for suffix in itertools.chain([""], map("-{}".format, itertools.count(2))):
        with contextlib.suppress(FileExistsError):
            (folder := wanted.with_name(wanted.name + suffix)).mkdir(parents=True)
            break
    return folder
