"""The parts that the jobs rely on."""

import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from commands import shell
from hypothesis import given
from hypothesis import strategies as st

from ewasmi.config.load import load_config
from ewasmi.errors import DamagedFileError, InputError
from ewasmi.io.formats import creating
from ewasmi.io.partials import read_partial
from ewasmi.io.plans import read_plan
from ewasmi.io.sites import open_store
from ewasmi.stats.moments import blank
from ewasmi.workflow import folder
from ewasmi.workflow.gather import collect
from ewasmi.workflow.run import new_run
from ewasmi.workflow.schedule import Schedule, bins_per_job, pack
from ewasmi.workflow.sizes import plan_megabytes


@given(st.integers(1, 60), st.sets(st.integers(0, 59)), st.integers(1, 70))
def test_packing_asks_once_for_each_missing_bin(bins, done, size):
    runs = list(pack(bins, done, size))
    assert [index for run in runs for index in run] == sorted(set(range(bins)) - done)
    assert all(len(run) <= size for run in runs)


def test_who_decides_the_packing():
    one, packed = {"bins_per_job": 1}, {"seconds_per_job": 60}
    assert [bins_per_job(7, profile, 1000, 600) for profile in ({}, one, packed)] == [7, 7, 7]
    assert [bins_per_job("auto", profile, 1000, 600) for profile in (one, packed)] == [1, 100]
    assert bins_per_job("auto", {}, 100, 0.1) == 1
    assert bins_per_job("auto", {}, 101, 0.1) == 51


def test_a_bin_job_imports_no_heavy_library():
    loaded = shell(sys.executable, "-c", "import sys, ewasmi.workflow.bins; print(*sys.modules)").split()
    assert {"numpy", "h5py"} <= set(loaded)
    assert not {"pandas", "scipy", "pydantic", "pyarrow", "matplotlib"} & set(loaded)


def test_the_store_gives_rows_in_the_order_asked(clean):
    with open_store(next(clean.output.glob("work/store-*"))) as store:
        whole = store.read(np.arange(120))
        for rows in ([], [5], [7, 5, 6], [119, 0, 60], [3, 3, 90], [10, 12, 13]):
            np.testing.assert_array_equal(store.read(np.array(rows, int)), whole[rows])


def test_a_partial_file_that_is_altered_renamed_or_of_another_version_is_refused(finished):
    altered, renamed, newer = sorted(finished.output.glob("bins/*"))
    content = bytearray(altered.read_bytes())
    content[content.index(read_partial(altered).tobytes()[:64]) + 3] ^= 1
    altered.write_bytes(content)
    renamed = renamed.rename(renamed.with_name(renamed.name.replace("00002", "00003")))
    with creating(newer, "partial result", 99):
        pass
    for path in altered, renamed, newer:
        with pytest.raises(DamagedFileError):
            read_partial(path)


def test_the_gather_refuses_absent_bins(finished):
    outline, plans = read_plan(next(finished.output.glob("work/plan-*")), "plans")
    sorted(finished.output.glob("bins/*"))[1].unlink()
    with pytest.raises(InputError, match=r"2 of 6 bins have no result .* bin 2"):
        collect(finished.output / "bins", outline.fingerprint, plans)


def test_a_job_that_outlives_its_run_cannot_publish(tmp_path):
    def publish(key):
        (fresh := tmp_path / key).mkdir()
        (fresh / "table").write_text(key)
        with folder.publishing(output, key, fresh):
            pass

    output = tmp_path / "output"
    folder.adopt(output, ["table"])
    for key in ("old", "new"):
        folder.begin(output, ["table"], {"key": key}).close()
    publish("new")
    with pytest.raises(InputError, match="has changed"):
        publish("old")
    assert (output / "table").read_text() == "new"


def test_the_memory_requests_grow_with_the_samples_and_with_the_exposures_levels(finished):
    run = new_run(load_config(finished.config))
    small = plan_megabytes(run)
    with h5py.File(run.output / run.store, "r+") as store:
        del store["values"]
        store.create_dataset("values", (90, 8000), float)
    assert small < 2000 < 4000 < plan_megabytes(run)

    schedule = Schedule(run, {})
    outline = schedule.outline("")
    assert outline.site_bytes == read_partial(next(run.output.glob("bins/*")))[:, 0].nbytes
    schedule._outlines[""] = replace(outline, sites=30_000, site_bytes=2 * blank(1, np.eye(59)).nbytes)
    assert schedule.megabytes("") > 6803  # The measured peak of that gather.
