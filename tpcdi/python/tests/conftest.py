import os

import pytest

import tpcdi

pytest_plugins = ["dbt.tests.fixtures.project"]
os.environ["DO_NOT_TRACK"] = "1"


@pytest.fixture
def con():
    with tpcdi.connect() as connection:
        yield connection


@pytest.fixture(scope="class")
def dbt_profile_target(tmp_path_factory):
    return {"type": "tpcdi", "path": str(tmp_path_factory.mktemp("database")), "threads": 4}


@pytest.fixture(scope="class")
def logs_dir(tmp_path_factory):
    """dbt's own is in the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DBT_LOG_PATH", str(tmp_path_factory.mktemp("logs")))
        yield os.environ["DBT_LOG_PATH"]
