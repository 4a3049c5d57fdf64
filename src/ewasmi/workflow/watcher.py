"""Following Snakemake's jobs by the events that it logs."""

import logging
from pathlib import Path
from typing import Any

from ewasmi.workflow.job import MARK, STOPPED, logged_reason
from ewasmi.workflow.terminal import Terminal

_MOST_REASONS = 5
_MORE_RESOURCES = (
    "If it stops again, give it more, as with `--set-resources {rule}:mem_mb=16000 {rule}:runtime=600`."
)


class Watcher(logging.Handler):
    """A handler of Snakemake's log, which moves the progress bar and remembers the jobs that failed."""

    def __init__(self, total: int) -> None:
        super().__init__()
        self._done, self._total, self._doing = 0, total, "Starting"
        self._failed: dict[int, Any] = {}

    def emit(self, record: Any) -> None:
        match getattr(record, "event", None):
            case "progress":
                self._done, self._total = record.done, record.total
            case "job_info":
                self._doing = record.rule_msg or self._doing
                self._failed.pop(record.jobid, None)  # It is being tried again.
            case "job_error":
                self._failed[record.jobid] = record
        if Terminal.active:
            Terminal.active.advance(self._done, self._total, self._doing)

    def failures(self) -> list[str]:
        """Return a message for each of the first few distinct causes of failure, with its log's path."""
        reasons: dict[str, Path] = {}
        for record in self._failed.values():
            log = Path(*record.log[:1]).absolute()
            reasons.setdefault(logged_reason(log) or _unlogged(record), log)
        lines = [f"{MARK}{text}" + f"\n(from {log})" * log.is_file() for text, log in reasons.items()]
        more = [f"There are {len(lines) - _MOST_REASONS:,} more causes, which `ewasmi status` lists."]
        return lines[:_MOST_REASONS] + more * (len(lines) > _MOST_REASONS)


def _unlogged(record: Any) -> str:
    """Return the likely cause and the remedy, for a job that failed without writing a reason."""
    said = str(getattr(record, "rule_msg", None) or "")
    if "sbatch failed" in said:
        refusal = " ".join(said.partition("sbatch call:")[0].split())
        if "MaxSubmit" in said or "job submit limit" in said:
            return f"{refusal} Keep fewer jobs in the queue, as with `--jobs 20`."
        return f"{refusal} Give your account and partition with `--default-resources`."
    return f"The step `{record.rule_name}` failed: {STOPPED}. {_MORE_RESOURCES.format(rule=record.rule_name)}"
