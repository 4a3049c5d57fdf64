"""Detecting SLURM jobs whose end the executor plugin has missed.

SLURM forgets a job `MinJobAge` seconds after its end. The plugin waits for ever for a job that was forgotten
between two of its polls, and for every job once a poll has failed. It has no option to prevent either, so its
status check is wrapped here.
"""

import shlex
from collections import Counter
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path
from typing import Any

_POLLS = 2
"""A job is taken to have ended once `squeue` has shown it as ended, or not at all, this many times in a
row."""
_ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY")


@cache
def notice_forgotten_jobs() -> None:
    """Patch the plugin, so that a forgotten job succeeds if its output exists, and otherwise fails."""
    import snakemake_executor_plugin_slurm as plugin

    check = plugin.Executor.check_active_jobs
    query = plugin.query_job_status
    absences: Counter[str] = Counter()

    async def query_job_status(command: str, logger: Any) -> tuple[dict[str, str], float]:
        states, seconds = await query(command, logger)
        return states or {}, seconds or 0

    async def check_active_jobs(executor: Any, active: list[Any]) -> AsyncIterator[Any]:
        waiting = [job async for job in check(executor, active)]
        known = None
        if waiting:
            options = ["--all", "--array", "--states=all", "--noheader", "--format=%i|%T"]
            command = shlex.join(["squeue", *options, f"--name={executor.run_uuid}"])
            known, _ = await query(command, executor.logger)
        for job in waiting:
            name = job.external_jobid
            # This cluster's `squeue` knows nothing of another's jobs.
            elsewhere = any(job.job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
            has_ended = known is not None and known.get(name, _ENDED[0]) in _ENDED and not elsewhere
            absences[name] = absences[name] + 1 if has_ended else 0
            if absences[name] < _POLLS:
                yield job
            elif all(Path(file).exists() for file in job.job.output):
                executor.report_job_success(job)
            else:
                executor.report_job_error(job, msg=f"SLURM job {name} ended without its output. ")

    plugin.Executor.check_active_jobs, plugin.query_job_status = check_active_jobs, query_job_status
