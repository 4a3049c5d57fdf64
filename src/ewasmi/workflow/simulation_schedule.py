"""How a study's repeats are packed into jobs, and the names of their files."""

import math
from functools import cached_property

from ewasmi.io.studies import load
from ewasmi.workflow.run import SimulationRun

_JOB_VALUES = 100_000_000
"""A job analyses about this many methylation values at 100 imputations, which takes up to a minute or so."""
_PLAN_VALUES = 1_000_000
"""Planning one analysis takes about as long as analysing this many values."""


class StudySchedule:
    def __init__(self, run: SimulationRun, folder: str) -> None:
        self.config, self.rows = run.studies[folder], run.rows[folder]
        self.study = run.output / run.plans[folder]

    def files(self) -> dict[str, list[str]]:
        """Return the names of each row's files of repeats, by its key. The study must have been set up."""
        size = max(int(_JOB_VALUES / self._work()), 1)
        return {
            key: [
                f"work/repeats-{key}/{first}-{min(first + size, count) - 1}.h5"
                for first in range(0, count, size)
            ]
            for key, count in ((key, self.config.repeats_of(row)) for key, row in self.rows.items())
        }

    def minutes(self) -> int:
        """Return a job's time limit, which is long enough for the slowest method and regression."""
        slowdown = 10 if self.config.regression == "robust" else 1
        return 30 * math.ceil(max(self._work() / _JOB_VALUES, 1)) * slowdown

    def megabytes(self) -> int:
        sites, samples = self._shape
        return 1500 + math.ceil((2000 * sites + 32 * self.config.null_sites * samples) / 1e6)

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return load(self.study, "shape")

    def _work(self) -> float:
        """Return the cost of one repeat, in the units of `_JOB_VALUES`."""
        sites, samples = self._shape
        return sites * samples * self.config.imputations / 100 + _PLAN_VALUES
