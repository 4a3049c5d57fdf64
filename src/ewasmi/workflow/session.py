"""What the Snakefile does before its first job and after its last."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ewasmi.config.load import load_config
from ewasmi.errors import InputError
from ewasmi.workflow import folder
from ewasmi.workflow.code import PACKAGE
from ewasmi.workflow.job import MARK, logged_reason, reason
from ewasmi.workflow.launcher import workflow_root
from ewasmi.workflow.run import EwasRun, Run

_MOST_REASONS = 5


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with the message alone."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"{MARK}{reason(error)}")


def new_run(config: Any) -> Run:
    return (EwasRun if config.analysis == "ewas" else Run)(config)


class Session:
    """One start of Snakemake. On a cluster each job has one too, which is not the `main` one."""

    _lock: IO[bytes]

    @plain_errors()
    def __init__(self, files: Sequence[Path], overrides: Mapping[str, Any], main: bool) -> None:
        if len(files) != 1:
            raise InputError("Give one config, as in `--configfile config.yaml`. `ewasmi init` writes one.")
        self.run = run = new_run(load_config(Path(files[0]), overrides))
        self.output: Path = run.config.output
        if not main:
            return
        os.environ["EWASMI_SOURCE"] = str(PACKAGE.parent)  # Both are for envs/ewasmi.post-deploy.sh.
        os.environ["EWASMI_PINS"] = str(workflow_root() / "envs/requirements.txt")
        folder.adopt(self.output, run.stamps)
        run.checksum.save()
        if run.sources:
            from ewasmi.workflow.schedule import discard_damaged

            plans = run.plans.values() if isinstance(run, EwasRun) else []
            discard_damaged(self.output / run.store, [self.output / plan for plan in plans])

    @plain_errors()
    def begin(self) -> None:
        self._lock = folder.begin(self.output, self.run.stamps)
        self._earlier_logs = self._logs()

    @plain_errors()
    def succeed(self) -> None:
        folder.tidy(self.output, self.run.stamps, self.run.keys)
        for stamp, names in self.run.stamps.items():
            if (self.output / stamp).exists():
                reports = [f"Report: {self.output / name}" for name in names if name.endswith("report.html")]
                print(*reports, sep="\n", file=sys.stderr)

    def fail(self) -> None:
        """Repeat the jobs' reasons, which Snakemake's own messages have pushed out of sight."""
        logs = sorted(log for log, _ in self._logs() - self._earlier_logs)
        reasons = {text: log for log in logs if (text := logged_reason(log))}
        for text, log in list(reasons.items())[:_MOST_REASONS]:
            print(f"\n{MARK}{text}\n(from {log})", file=sys.stderr)
        print("\nThe same command again does only what is missing.\n", file=sys.stderr)

    def _logs(self) -> set[tuple[Path, int]]:
        return {(log, log.stat().st_mtime_ns) for log in self.output.glob("logs/**/*.log")}
