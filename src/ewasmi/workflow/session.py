"""What the Snakefile does before its first job and after its last."""

import os
import sys
import time
from collections import UserDict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ewasmi.config.load import build_config, load_config, parse_overrides
from ewasmi.errors import InputError
from ewasmi.workflow import folder, upkeep
from ewasmi.workflow.code import PACKAGE, workflow_root
from ewasmi.workflow.job import plain_errors
from ewasmi.workflow.ledger import dated
from ewasmi.workflow.overview import overview
from ewasmi.workflow.run import new_run
from ewasmi.workflow.slurm import notice_forgotten_jobs
from ewasmi.workflow.terminal import Terminal
from ewasmi.workflow.watcher import Watcher


class Session:
    """One start of Snakemake. On a cluster each job also starts one, which is not the main process.

    Parameters
    ----------
    workflow, given
        The Snakefile's `workflow` and `config`.
    """

    _lock: IO[bytes]

    @plain_errors()
    def __init__(self, workflow: Any, given: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self.is_module = not workflow.modifier.is_main_snakefile()
        self._overrides: Mapping[str, Any] = {}
        self.run = run = new_run(self._config(given))
        # Snakemake reruns a job if a parameter of a built-in type changes. A UserDict leaves it to the keys.
        self.settings = UserDict(run.settings)
        self.root = f"{run.output}/" if self.is_module else ""
        """The prefix of each path in the rules. Unless it is a module, the workflow runs in the output."""
        if "{" in self.root or "}" in self.root:
            raise InputError(
                f"output: Snakemake would read the braces in {run.output} as wildcards. Rename it."
            )
        os.environ["EWASMI_SOURCE"] = str(PACKAGE.parent)  # Both are for envs/ewasmi.post-deploy.sh.
        os.environ["EWASMI_PINS"] = str(workflow_root() / "envs/requirements.txt")
        if workflow.is_main_process:
            upkeep.inspect(run)
            run.keys()  # An input that is absent stops the run before it has made a folder.
            folder.adopt(run.output, run.file_names())
            upkeep.discard_damaged(run)
            run.checksum.save()
            notice_forgotten_jobs()
            if self.is_module and not workflow.output_settings.dryrun:
                self._claim()  # Snakemake does not call a module's `onstart`, so `begin` is never run.

    def _config(self, given: Mapping[str, Any]) -> Any:
        """Return the validated config, from `ewasmi run`, from `--configfile` or from a parent workflow."""
        files = self._workflow.overwrite_configfiles
        if "config_file" in given and (self.is_module or not files):
            self._overrides = parse_overrides(given.get("overrides", []))
            return load_config(Path(given["config_file"]), self._overrides)
        if self.is_module:
            return build_config(given)
        if len(files) != 1 or "config_file" in given:
            raise InputError("Give one config, as in `--configfile config.yaml`. `ewasmi init` writes one.")
        self._overrides = self._workflow.config_settings.config
        return load_config(Path(files[0]), self._overrides)

    def placed(self, name: str) -> str:
        """Return the path by which the rules must name this working file."""
        return self.root + name

    def paths(self, *names: str | Iterable[str]) -> list[str]:
        """Return the `placed` paths of several names and lists of names, as one list."""
        return [self.placed(name) for some in names for name in ([some] if isinstance(some, str) else some)]

    def _claim(self) -> None:
        """Lock the output folder for this run."""
        latest = {"key": self.run.whole_key, "overrides": dict(self._overrides)}
        self._lock = folder.begin(self.run.output, self.run.file_names(), latest)

    @plain_errors()
    def begin(self) -> None:
        """Lock the output folder, and start following the jobs."""
        from snakemake.logging import logger

        self._claim()
        self._watcher = Watcher(len(self._workflow.dag))
        logger.addHandler(self._watcher)
        if Terminal.active:
            Terminal.active.start(self.run.output / "logs" / f"{dated('snakemake', time.time())}.log")

    @plain_errors()
    def succeed(self) -> None:
        """Print the summary of a run that succeeded."""
        self._say("\n".join(overview(self.run) or ["The jobs that were asked for are done."]))

    def fail(self) -> None:
        """Print why the jobs failed.

        If every plan was made, the new inputs are valid. Any earlier results are then moved to `previous/`,
        so that they are not mistaken for this run's.
        """
        run = self.run
        lines = self._watcher.failures() or ["The run was stopped."]
        if all((run.output / name).exists() for name in run.plans.values()):
            with suppress(OSError):
                if place := folder.withdraw(run.output, run.whole_key):
                    lines.append(f"The earlier results are now in {place}.")
        lines.append("The same command again does only what is missing.")
        if Terminal.active:
            lines.append(f"Snakemake's log: {Terminal.active.log}")
        self._say("\n".join(lines))

    def _say(self, text: str) -> None:
        if Terminal.active:
            Terminal.active.say(text)
        else:
            print(f"\n{text}\n", file=sys.stderr)
