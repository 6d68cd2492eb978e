"""The other tables that the papers use. None is bundled."""

from typing import ClassVar

import attrs

from diabfw import option
from diabfw_datasets.public import Card, Download, PublicTable


@attrs.frozen
class EarlyStage(PublicTable):
    """520 answers to a questionnaire on symptoms, from Sylhet, Bangladesh; 320 are cases."""

    name: ClassVar = "early_stage"
    file_name: ClassVar = "diabetes_data_upload.csv"
    defaults: ClassVar = {"target": "class", "allow": ("near-copies",)}
    units: ClassVar = {"Age": "years"}
    by_hand: ClassVar = "the UCI Machine Learning Repository, dataset 529"
    download: ClassVar = Download(
        url="https://archive.ics.uci.edu/static/public/529/"
        "early+stage+diabetes+risk+prediction+dataset.zip",
        sha256="67594c0f11257688b57493798e70737b7156ba37a2e6ac75507ae3a35221a388",
        zipped=True,
    )
    card: ClassVar = Card(
        source="UCI Machine Learning Repository, dataset 529",
        licence="CC BY 4.0",
        citation="Islam et al. (2020), doi:10.24432/C5VG8H",
        faults=(
            "Only 251 of its rows are distinct. Identical rows stay in one fold.",
            "Some others are probably near-copies, which cannot be grouped. That "
            "stop is allowed, so results may be too good.",
        ),
    )


@attrs.frozen
class Iraqi(PublicTable):
    """Laboratory results of 1,000 Iraqi patients: 844 cases, 103 not, and 53 with prediabetes."""

    name: ClassVar = "iraqi"
    file_name: ClassVar = "Dataset of Diabetes .csv"
    rows: ClassVar = 1000
    defaults: ClassVar = {"target": "CLASS", "include": {"not_prediabetes": "CLASS != 'P'"}}
    not_predictors: ClassVar = ("ID", "No_Pation")
    units: ClassVar = {
        **dict.fromkeys(("Urea", "Chol", "TG", "HDL", "LDL", "VLDL"), "mmol/L"),
        **{"AGE": "years", "Cr": "umol/L", "HbA1c": "%", "BMI": "kg/m2"},
    }
    by_hand: ClassVar = "Mendeley Data, doi:10.17632/wj9rwkp9c2.1"
    download: ClassVar = Download(
        url="https://data.mendeley.com/public-files/datasets/wj9rwkp9c2/files/"
        "2eb60cac-96b8-46ea-b971-6415e972afc9/file_downloaded",
        sha256=None,
    )
    card: ClassVar = Card(
        source="Mendeley Data",
        licence="See its page on Mendeley Data",
        citation="Rashid (2020), doi:10.17632/wj9rwkp9c2.1",
        faults=(
            "Its 53 rows of prediabetes are left out, unless the recipe defines the outcome.",
            "HbA1c is the diagnostic test, so it all but gives the outcome.",
            "It is sorted by class, has two identifiers, and has stray spaces and a lower-case f.",
            "The file states no units; those given here are what its values suggest.",
            "No checksum of the publisher's copy is known, so a download is checked by its rows.",
        ),
    )


@attrs.frozen
class Tianchi(PublicTable):
    """Health checks of 5,642 Chinese adults. It has no diagnosis, so glucose gives the outcome."""

    threshold: float = option("The least glucose of a case, in mmol/L.", 7.0, above=0)

    name: ClassVar = "tianchi"
    file_name: ClassVar = "d_train_20180102.csv"
    text_encoding: ClassVar = "gbk"
    not_predictors: ClassVar = ("id", "体检日期")
    units: ClassVar = {"血糖": "mmol/L", "年龄": "years"}
    by_hand: ClassVar = "Tianchi's competition 231638"
    card: ClassVar = Card(
        source="Alibaba Cloud Tianchi, competition 231638",
        licence="The competition's terms",
        citation="Tianchi Precision Medicine Competition (2018)",
        faults=(
            "It records glucose, not diabetes: 458 rows are at 7.0 mmol/L or over.",
            "Five columns are 76% missing, and one row's sex is ??.",
        ),
    )

    def default_study(self) -> dict[str, object]:
        return {"outcome": f"血糖 >= {self.threshold}"}


@attrs.frozen
class Dryad(PublicTable):
    """211,833 Chinese adults followed after a health check; 4,174 developed diabetes."""

    name: ClassVar = "dryad"
    file_name: ClassVar = "RC Health Care Data-20180820.xlsx"
    defaults: ClassVar = {"target": "censor of diabetes at followup(1, Yes; 0, No)"}
    not_predictors: ClassVar = (
        "id",
        "site",
        "FPG of final visit(mmol/L)",
        "Diabetes diagnosed during followup\N{FULLWIDTH LEFT PARENTHESIS}1,Yes)",
        "year of followup",
    )
    units: ClassVar = {
        "Age (y)": "years",
        **{
            f"{name}({unit})": unit
            for unit, names in {
                "cm": ["height"],
                "kg": ["weight"],
                "kg/m2": ["BMI"],
                "mmHg": ["SBP", "DBP"],
                "mmol/L": ["FPG ", "Cholesterol", "Triglyceride", "HDL-c", "LDL", "BUN"],
                "U/L": ["ALT", "AST"],
                "umol/L": ["CCR"],
            }.items()
            for name in names
        },
    }
    by_hand: ClassVar = "Dryad, doi:10.5061/dryad.ft8750v"
    download: ClassVar = Download(
        url="https://zenodo.org/api/records/4997196/files/"
        "RC%20Health%20Care%20Data-20180820.xlsx/content",
        sha256="ffd341a1a91ac65585b9fba70847a2681f5671a6035d9cfbf92e50795d74fbf6",
    )
    card: ClassVar = Card(
        source="Dryad",
        licence="CC0",
        citation="Chen et al. (2018), doi:10.5061/dryad.ft8750v",
        faults=(
            "The final glucose, the diagnosis during follow-up and the years of follow-up are "
            "known only afterwards. They, the identifier and the site are not predictors.",
            "Smoking and drinking are 72% missing, AST 58%, and HDL and LDL 44%.",
        ),
    )
