import pytest
from clinics import RECIPE, patients, serving
from helpers import trained


@pytest.fixture(scope="session")
def clinic_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    patients().to_csv(folder / "table.csv", index=False)
    document = RECIPE | {"data": RECIPE["data"] | {"path": str(folder / "table.csv")}}
    return trained(document, None, folder / "out").folder


@pytest.fixture(scope="session")
def clinic_client(clinic_run):
    with serving(clinic_run) as client:
        yield client
