import shutil
from functools import cache

import pytest
from commands import Project
from marked import MARK, marked_run

from ewasmi.demo import write_demo


@pytest.fixture(scope="session")
def _data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_demo(folder, "smoking", {"sites": 120, "samples": 200}, seed=1)
    return Project(folder).set(imputations=10, bin_size=20, bins_per_job=2)


@pytest.fixture(scope="session")
def clean(_data, tmp_path_factory):
    """A finished run of six bins in three jobs, which no test changes."""
    project = Project(shutil.copytree(_data.folder, tmp_path_factory.mktemp("clean") / "study"))
    project.ewasmi("run")
    return project


@pytest.fixture
def fresh(_data, tmp_path):
    """Its data and config, not yet run."""
    return Project(shutil.copytree(_data.folder, tmp_path / "study"))


@pytest.fixture
def finished(clean, tmp_path):
    """A copy of it, without Snakemake's records."""
    return Project(
        shutil.copytree(clean.folder, tmp_path / "study", ignore=shutil.ignore_patterns(".snakemake"))
    )


@pytest.fixture(scope="session")
def marked(tmp_path_factory):
    """Gives a finished run of a kind of analysis, on data in which each secret holds `MARK`."""
    return cache(lambda kind: marked_run(kind, tmp_path_factory.mktemp(kind) / f"{MARK}folder"))
