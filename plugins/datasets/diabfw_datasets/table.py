"""A user's own file."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import attrs

from diabfw import DataRequest, Fault, InputError, option
from diabfw_kit.tables.dataset import TableDataset, check_encoding

if TYPE_CHECKING:
    from diabfw_kit.tables.raw import RawTable


@attrs.frozen
class OwnTable(TableDataset):
    """Your own table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS, or a DataFrame in Python."""

    path: Path | None = option("The file, relative to the recipe.", None)
    encoding: str | None = option("The text's encoding, where it is not UTF-8.", None)
    sheet: str | None = option("The workbook's sheet.", None)

    example: ClassVar = {"path": "cohort.csv", "target": "diabetes"}

    def __attrs_post_init__(self) -> None:
        check_encoding(self.encoding)
        super().__attrs_post_init__()

    def read(self, request: DataRequest) -> RawTable:
        from diabfw_kit.tables.files import read_table

        if self.path is None:
            raise InputError(Fault("path", "is missing; name the table's file"))
        wanted = {*self.mentioned(), *request.aside}
        return read_table(self.path, wanted, encoding=self.encoding, sheet=self.sheet)

    def describe(self) -> str:
        outcome = self.outcome or self.target
        return f"The rows came from the user's own table, with {outcome} as the outcome."
