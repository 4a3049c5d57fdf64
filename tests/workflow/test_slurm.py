import json
import os
import shlex
import subprocess

import pytest
from commands import EWASMI, ROOT

pytestmark = pytest.mark.skipif(
    "EWASMI_SLURM" not in os.environ,
    reason="EWASMI_SLURM does not name a SLURM for tests; .ci/run fetches one",
)


def on_slurm(project, script, env=None):
    command = [ROOT / "tests/workflow/slurm.sh", "run", os.environ["EWASMI_SLURM"], "bash", "-ec", script]
    subprocess.run(command, cwd=project.folder, env=os.environ | (env or {}), check=True, timeout=900)
    jobs = (project.folder / "jobs").read_text().splitlines()
    return [dict(zip(("state", "memory", "rule"), job.split(), strict=True)) for job in jobs]


QUICK = "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
LIST_JOBS = "squeue --noheader --states all --sort i --format '%T %m %k' >jobs"


def test_a_cancelled_job_is_retried_and_the_numbers_are_the_local_ones(fresh, clean):
    # The first job to reach bin 2 says who it is, and waits to be cancelled.
    victim = fresh.folder / "victim"
    hook = f"v = pathlib.Path({str(victim)!r}); index == 2 and not v.exists() and "
    hook += "(v.write_text(os.environ['SLURM_JOB_ID']), time.sleep(600))"
    script = f"""
        (until [ -s victim ]; do sleep 0.2; done; scancel "$(cat victim)") &
        {shlex.join(EWASMI)} run config.yaml --profile slurm {QUICK}
        {LIST_JOBS}
    """
    jobs = on_slurm(fresh.set(bins_per_job="auto"), script, fresh.sabotage(hook))
    fresh.assert_same_results(clean)
    assert len(fresh.partials()) == json.loads((fresh.output / "run.json").read_text())["bins"] == 6
    [cancelled] = [job for job in jobs if job["state"] == "CANCELLED"]
    [retried] = [job for job in jobs if job["rule"] == cancelled["rule"] and job["state"] == "COMPLETED"]
    assert int(retried["memory"][:-1]) == 2 * int(cancelled["memory"][:-1])
    assert len(jobs) == 3 + 6 + 1


def test_jobs_that_slurm_forgets_do_not_hang_the_run(finished, clean):
    """This `squeue` lists no job that has ended, as with a low MinJobAge. Every other poll fails."""
    (tools := finished.folder / "tools").mkdir()
    (tools / "squeue").write_text("""#!/bin/bash
        [[ $* == *--all* ]] || { mkdir "$0.failed" 2>/dev/null && exit 1; rmdir "$0.failed"; }
        PATH=${PATH#*:} squeue "$@" | grep -Ev 'COMPLETED|CANCELLED|FAILED' || true
    """)
    (tools / "squeue").chmod(0o755)
    (lost := next(finished.output.glob("bins/*-00002-*"))).unlink()
    victim = finished.folder / "victim"
    hook = f"v = pathlib.Path({str(victim)!r}); v.exists() or (v.touch(), os.kill(os.getpid(), 9))"
    script = f"""
        PATH=$PWD/tools:$PATH timeout -s KILL 400 {shlex.join(EWASMI)} run config.yaml \\
            --profile slurm {QUICK} bins/{lost.name}
        {LIST_JOBS}
    """
    jobs = on_slurm(finished, script, finished.sabotage(hook))
    assert [job["state"] for job in jobs] == ["FAILED", "COMPLETED"]
    assert finished.partials().keys() == clean.partials().keys()
