"""Made-up tables with known truth, in the shape of two real ones, for the tutorials."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np

from diabfw import DataRequest
from diabfw_datasets.public import Card
from diabfw_kit.logistic import expit
from diabfw_kit.tables.dataset import TableDataset

if TYPE_CHECKING:
    import pandas as pd

    from diabfw_kit.tables.raw import RawTable


def _card(shape: str) -> Card:
    return Card(
        source=f"Random numbers, with the headers of {shape}",
        licence="None is needed",
        citation="None",
        faults=("Nobody in it exists, and its effects are made up.",),
    )


class _MadeUp(TableDataset):
    bundled: ClassVar = True

    @staticmethod
    @abstractmethod
    def frame() -> pd.DataFrame: ...

    def read(self, request: DataRequest) -> RawTable:
        from diabfw_kit.tables.files import from_frame

        return from_frame(self.frame())


@attrs.frozen
class MadeUpCohort(_MadeUp):
    """6,000 made-up adults, followed until diabetes, death or censoring."""

    card: ClassVar = _card("a cohort from Olmsted County")
    defaults: ClassVar = {"target": "ended", "positive": "diabetes", "competing": "death"} | {
        "time": "days",
        "time_unit": "days",
        "horizon": 5.0,
    }

    @staticmethod
    def frame() -> pd.DataFrame:
        import pandas as pd

        random, rows = np.random.default_rng(0), 6000
        age, male = random.integers(20, 85, rows), random.random(rows) < 0.47
        bmi = np.exp(random.normal(3.35, 0.2, rows))
        liver, pressure = random.random((2, rows)) < expit(np.array([bmi / 7 - 5.5, age / 18 - 4]))
        hdl, sbp = random.normal(78 - 0.7 * bmi - 9 * male, 11), random.normal(105 + age / 2.5, 15)
        diabetes = age / 50 + bmi / 14 + 0.9 * liver + 0.4 * pressure - hdl / 50 - 7.0
        rates = np.exp([age / -60 - 1.4, diabetes, age / 12 + 0.3 * male - 9.7])
        times = random.exponential(1 / rates)
        times[0] = np.minimum(times[0], random.uniform(6, 18, rows))
        columns = {"id": np.arange(rows) + 1, "age": age, "sex": np.where(male, "male", "female")}
        for name, values, share in (
            ("bmi", bmi.round(1), 0.2),
            ("hdl", hdl.round(), 0.3),
            ("sbp", sbp.round(), 0.1),
        ):
            columns[name] = np.where(random.random(rows) < share, np.nan, values)
        return pd.DataFrame(columns).assign(
            fatty_liver=1 * liver,
            hypertension=1 * pressure,
            days=np.ceil(365.25 * times.min(axis=0)).astype(int),
            ended=np.take(["censored", "diabetes", "death"], times.argmin(axis=0)),
        )

    @classmethod
    def write(cls, folder: Path) -> None:
        cls.frame().to_csv(folder / "cohort.csv", index=False)


@attrs.frozen
class MadeUpSurvey(_MadeUp):
    """6,000 made-up people in 15 strata of two sampling units, with the old oversampled."""

    card: ClassVar = _card("four of NHANES's transport files")
    defaults: ClassVar = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "clusters": "SDMVPSU"} | {
        "outcome": "LBXGH >= 6.5",
        "include": {"adults": "RIDAGEYR >= 20", "undiagnosed": "DIQ010 in [2, 3]"},
        "drop": ("DIQ010",),
    }
    _FILES: ClassVar = {"BMX_J": ["BMXBMI", "BMXWAIST"], "DIQ_J": ["DIQ010"], "GHB_J": ["LBXGH"]}

    @staticmethod
    def frame() -> pd.DataFrame:
        import pandas as pd

        random, rows = np.random.default_rng(0), 6000
        unit, age = random.integers(30, size=rows), random.integers(12, 81, rows)
        bmi = np.exp(random.normal(3.3 + random.normal(0, 0.03, 30)[unit], 0.21))
        waist, is_examined = random.normal(30 + 2.2 * bmi + age / 10, 6), random.random(rows) < 0.94
        is_ill = random.random(rows) < expit(age / 22 + waist / 22 - 9.4)
        hba1c = np.where(is_ill, 6.5 + random.exponential(1, rows), random.normal(5.4, 0.35, rows))
        is_told = is_ill & (random.random(rows) < 0.6)
        measured = {"BMXBMI": bmi, "BMXWAIST": waist, "LBXGH": hba1c}
        return pd.DataFrame(
            {
                "SEQN": 100_001 + np.arange(rows),
                "RIAGENDR": random.integers(1, 3, rows),
                "RIDAGEYR": age,
                "WTMEC2YR": is_examined * random.lognormal(11.2 - age / 60, 0.6).round(6),
                "SDMVPSU": 1 + unit % 2,
                "SDMVSTRA": 134 + unit // 2,
                "DIQ010": np.where(
                    is_told, 1, random.choice([2, 3, 9], rows, p=[0.97, 0.028, 0.002])
                ),
            }
            | {
                name: np.where(is_examined & (random.random(rows) > 0.04), values.round(1), np.nan)
                for name, values in measured.items()
            },
            dtype=float,
        )

    @classmethod
    def write(cls, folder: Path) -> None:
        import pyreadstat

        whole = cls.frame()
        files = {
            name: whole[["SEQN", *columns]].dropna(thresh=2) for name, columns in cls._FILES.items()
        }
        files["DEMO_J"] = whole.drop(columns=[c for each in cls._FILES.values() for c in each])
        for name, table in files.items():
            pyreadstat.write_xport(
                table, folder / f"{name}.XPT", table_name=name, file_format_version=5
            )
