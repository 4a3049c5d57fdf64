"""The same command recovers from each fault, gives a clean run's results, and redoes only what it must."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from commands import EWASMI, ROOT, shell

import ewasmi
from ewasmi.workflow import code


def in_python(project, **settings):
    betas = pd.read_csv(project.folder / "betas.csv.gz", index_col=0)
    return ewasmi.analyse(
        betas,
        pd.read_csv(project.folder / "samples.csv", index_col=0),
        model="age + sex + smoking",
        exposure="smoking",
        variables={"smoking": {"levels": ["never", "former", "current"]}},
        imputations=10,
        bin_size=20,
        **settings,
    )


def assert_equal_numbers(table, expected):
    numbers = expected.select_dtypes(["number", "bool"])
    pd.testing.assert_frame_equal(table[numbers.columns], numbers, check_dtype=False, rtol=1e-9, atol=0)


def test_the_python_call_equals_the_workflow(clean):
    assert_equal_numbers(clean.results(), in_python(clean))


def test_a_bad_bin_and_a_killed_job_lose_nothing_else(fresh, clean):
    fault = "index == 1 and 1 / 0; index == 4 and os.kill(os.getpid(), 9)"
    said = fresh.ewasmi("run", ok=False, env=fresh.sabotage(fault))
    assert "bin 1: ZeroDivisionError" in said
    assert not (fresh.output / "results.tsv.gz").exists()
    status = fresh.ewasmi("status")
    assert "6 bins: 3 done, 3 failed, 0 pending" in status
    assert "bin 1 failed: ZeroDivisionError: division by zero (log: " in status
    assert "bins 4-5 failed: its job stopped with no message" in status

    before = fresh.partials()
    fresh.ewasmi("run")
    fresh.assert_same_results(clean)
    assert before.items() < fresh.partials().items()
    assert sorted(name[17:-3] for name in fresh.partials().keys() - before) == ["00001-00001", "00004-00005"]
    assert "6 done, 0 failed, 0 pending" in fresh.ewasmi("status")


def test_a_second_run_is_refused_and_a_killed_one_needs_no_unlocking(fresh, clean):
    waiting = fresh.folder / "waiting"
    env = fresh.sabotage(f"index == 2 and (pathlib.Path({str(waiting)!r}).touch(), time.sleep(600))")
    command = [*EWASMI, "run", fresh.config]
    first = subprocess.Popen(command, cwd=fresh.folder, env=os.environ | env, start_new_session=True)
    try:
        while not waiting.exists() or len(fresh.partials()) < 2:
            assert first.poll() is None
            time.sleep(0.1)
        assert "Another run is using" in fresh.ewasmi("run", ok=False)
        assert "4 done, 0 failed, 2 pending" in fresh.ewasmi("status")
        first.kill()  # Its job lives on.
        first.wait()
        before = fresh.partials()
        fresh.ewasmi("run")
    finally:
        os.killpg(first.pid, signal.SIGKILL)
    assert fresh.table_bytes() == clean.table_bytes()
    assert before.items() < fresh.partials().items()


def test_truncated_and_deleted_partial_files_are_remade(finished, clean):
    cut, deleted, kept = (finished.output / "bins" / name for name in finished.partials())
    os.truncate(cut, cut.stat().st_size - 1)
    deleted.unlink()
    assert "2 done, 2 failed, 2 pending" in finished.ewasmi("status")
    finished.set(bins_per_job=1).ewasmi("run", "--cores", "1")
    finished.assert_same_results(clean)
    assert len(finished.partials()) == 5
    assert finished.partials()[kept.name] == clean.partials()[kept.name]


def test_a_damaged_store_and_plan_and_a_lost_table_cost_no_bin(finished, clean):
    for path in finished.output.glob("work/*.h5"):
        os.truncate(path, 3000)
    (finished.output / "significant.tsv").unlink()
    finished.ewasmi("run")
    assert (finished.output / "significant.tsv").exists()
    assert finished.table_bytes() == clean.table_bytes()
    assert finished.partials() == clean.partials()


def test_a_full_disk(fresh, clean):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("a small file system cannot be mounted here")
    (fresh.output / "bins").mkdir(parents=True)
    run = shlex.join([*EWASMI, "run", "config.yaml"])
    steps = [
        "mount -t tmpfs -o size=28k tmpfs results/bins",
        f"! {run}",
        "test ! -e results/results.tsv.gz",
        "stat -c '%n %y' results/bins/*.h5 >before",
        "mount -o remount,size=1m results/bins",
        run,
        "stat -c '%n %y' results/bins/*.h5 >after",
    ]
    said = shell(*private, "sh", "-c", " && ".join(steps), cwd=fresh.folder)
    assert "The disk is full" in said
    assert "Traceback" not in said
    assert fresh.table_bytes() == clean.table_bytes()
    before, after = (set((fresh.folder / name).read_text().splitlines()) for name in ("before", "after"))
    assert before < after


def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(finished, clean):
    samples = finished.folder / "samples.csv"
    status, text = samples.stat(), samples.read_text()
    samples.write_text(text.replace(",55,", ",45,"))
    os.utime(samples, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "not yet planned" in finished.ewasmi("status")
    finished.ewasmi("run")
    assert finished.table_bytes() != clean.table_bytes()
    assert_equal_numbers(finished.results(), in_python(finished))
    assert not finished.partials().keys() & clean.partials().keys()


def test_an_edited_matrix_and_a_changed_seed(finished):
    betas = pd.read_csv(finished.folder / "betas.csv.gz", index_col=0)
    betas.iloc[3, :40] = 0.5
    betas.to_csv(finished.folder / "betas.csv.gz")
    finished.ewasmi("run")
    assert_equal_numbers(finished.results(), in_python(finished))
    finished.ewasmi("run", "--config", "seed=2")
    assert_equal_numbers(finished.results(), in_python(finished, seed=2))
    assert len(finished.partials()) == 3
    assert len(list(finished.output.glob("work/*.h5"))) == 3


def test_alpha_the_report_and_an_unused_column_cost_no_bin(finished, clean):
    samples = pd.read_csv(finished.folder / "samples.csv")
    samples.assign(unused=1)[::-1].to_csv(finished.folder / "samples.csv", index=False)
    finished.set(alpha=0.9, title="Another title").ewasmi("run")
    assert finished.partials() == clean.partials()
    assert "Another title" in (finished.output / "report.html").read_text()
    assert finished.results()["significant"].equals(clean.results()["p"] < 0.9 / 120)
    assert "Nothing to be done" in finished.ewasmi("run")


def test_changed_code_redoes_what_it_affects(finished, clean, tmp_path):
    copy = shutil.copytree(ROOT / "src/ewasmi", tmp_path / "code/ewasmi")
    command = [*EWASMI[:2], "snakemake", "--configfile", finished.config, "--directory", tmp_path]

    def change(name, old, new):
        (copy / name).write_text((copy / name).read_text().replace(old, new))
        shell(*command, "--snakefile", ROOT / "Snakefile", cwd=tmp_path, env={"PYTHONPATH": str(copy.parent)})

    change("downstream/templates/ewas.html", "samples analysed", "people analysed")
    assert "people analysed" in (finished.output / "report.html").read_text()
    assert finished.partials() == clean.partials()
    change("ewas/bins.py", "SFC64", "PCG64")
    assert not finished.partials().keys() & clean.partials().keys()
    assert finished.table_bytes() != clean.table_bytes()


def test_the_key_of_the_analyses_covers_every_module_that_a_plan_or_a_bin_imports():
    covered = {path for pattern in code.ANALYSES for path in code.PACKAGE.glob(pattern)}
    probe = "import sys, ewasmi.ewas.planning, ewasmi.workflow.bins; print(*sys.modules)"
    names = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    files = {Path(import_module(name).__file__) for name in names if name.startswith("ewasmi.")}
    assert files - covered == {code.PACKAGE / "errors.py"}


def test_a_mistake_loses_nothing_and_a_failed_rerun_shows_no_old_table(finished, clean):
    said = finished.set(auxiliary=["cd4"]).ewasmi("run", ok=False)
    assert "cd4t" in said.rpartition("Error: ")[2]
    assert "Traceback" not in said
    assert finished.table_bytes() == clean.table_bytes()
    assert finished.partials() == clean.partials()

    finished.set(auxiliary=["cd4t"]).ewasmi("run", ok=False, env=finished.sabotage("1 / index"))
    assert not (finished.output / "results.tsv.gz").exists()
    [earlier] = finished.output.glob("previous/*/results.tsv.gz")
    assert earlier.read_bytes() == clean.table_bytes()
