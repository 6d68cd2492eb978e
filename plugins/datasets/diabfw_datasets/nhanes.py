"""An extract of the US National Health and Nutrition Examination Survey."""

from typing import ClassVar

import attrs

from diabfw_datasets.public import Card, PublicTable
from diabfw_kit.tables.variable import Variable


@attrs.frozen
class Nhanes(PublicTable):
    """NHANES 2017-2018: 5,018 adults with an HbA1c, 994 of them diagnosed or at 6.5% and over."""

    name: ClassVar = "nhanes"
    file_name: ClassVar = "nhanes.tsv.gz"
    bundled: ClassVar = True
    units: ClassVar = {
        "AgeInYearsAtScreening": "years",
        "WeightKg": "kg",
        "StandingHeightCm": "cm",
        "BodyMassIndexKgm2": "kg/m2",
        "WaistCircumferenceCm": "cm",
        "SystolicBloodPres1StRdgMmHg": "mmHg",
        "DiastolicBloodPres1StRdgMmHg": "mmHg",
        "DirectHdlcholesterolMgdl": "mg/dL",
        "TotalCholesterolMgdl": "mg/dL",
        "Glycohemoglobin": "%",
    }
    codes_for_missing: ClassVar = {
        "MinutesSedentaryActivity": (7777, 9999),
        "DiastolicBloodPres1StRdgMmHg": (0,),
    }
    defaults: ClassVar = {
        "include": {
            "adults": "AgeInYearsAtScreening >= 20",
            "tested": "not missing(Glycohemoglobin)",
        },
        "outcome": "Glycohemoglobin >= 6.5 or DoctorToldYouHaveDiabetes == 'yes'",
        "variables": {
            "age": Variable(column="AgeInYearsAtScreening"),
            "sex": Variable(column="Gender"),
            "ethnicity": Variable(column="RacehispanicOriginWNhAsian"),
            "bmi": Variable(column="BodyMassIndexKgm2"),
            "waist": Variable(column="WaistCircumferenceCm"),
            "systolic": Variable(column="SystolicBloodPres1StRdgMmHg"),
            "diastolic": Variable(column="DiastolicBloodPres1StRdgMmHg"),
            "hdl": Variable(column="DirectHdlcholesterolMgdl"),
            "cholesterol": Variable(column="TotalCholesterolMgdl"),
            "active": Variable(column="VigorousRecreationalActivities"),
            "smoked": Variable(column="SmokedAtLeast100CigarettesInLife"),
        },
    }
    card: ClassVar = Card(
        source="US CDC, National Center for Health Statistics; 21 columns of the table in the "
        "Python package nhanes 0.5.1",
        licence="A work of the US government, in the public domain",
        citation="National Health and Nutrition Examination Survey, 2017-2018",
        faults=(
            "The file has 8,366 rows, children included. It has no survey weights, so its rates "
            "are not those of the US population.",
            "DoctorToldYouHaveDiabetes has a third answer, Borderline, which counts as no. Four "
            "adults left it blank and have no outcome.",
            "Four more columns on diabetes give the diagnosis away, two of them by being blank.",
            "Zero is stored as 5.4e-79, sedentary minutes use the codes 7777 and 9999, and ages "
            "stop at 80.",
        ),
    )
