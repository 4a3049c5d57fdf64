"""How a study's repeats are packed into jobs, and the names of their files."""

import math

from ewasmi.config.simulation import Row
from ewasmi.io.studies import load_size
from ewasmi.workflow.run import Run

_JOB_VALUES = 100_000_000
"""The methylation values that a job analyses at 100 imputations, which take up to a minute or so."""
_PLAN_VALUES = 1_000_000
"""What planning one analysis is worth in those."""


class StudySchedule:
    """A row's files are keyed by what decides them, so more methods, mechanisms or repeats reuse them."""

    def __init__(self, run: Run) -> None:
        self.config = config = run.config
        self.study = f"work/study-{run.whole_key}.h5"
        shared = config.model_dump(include={"drop_incomplete", "reduce_to", "null_sites", "truth"})
        self.rows: dict[str, Row] = {
            run.key(shared, row[0] and row[0].model_dump(), config.settings(row[1]).model_dump()): row
            for row in config.rows()
        }
        key = run.key(config.seed, config.illustration_repeats)
        self.illustration = [f"work/illustration-{key}.h5"] * bool(config.illustration_repeats)

    def files(self) -> dict[str, list[str]]:
        """Each row's files of repeats. The study must have been set up."""
        size = max(int(_JOB_VALUES / self._work()), 1)
        return {
            key: [
                f"work/repeats-{key}/{first}-{min(first + size, count) - 1}.h5"
                for first in range(0, count, size)
            ]
            for key, count in ((key, self.config.repeats_of(row)) for key, row in self.rows.items())
        }

    def minutes(self) -> int:
        """A time limit, wide enough for the slowest method and regression."""
        return (
            30
            * math.ceil(max(self._work() / _JOB_VALUES, 1))
            * (10 if self.config.regression == "robust" else 1)
        )

    def megabytes(self) -> int:
        sites, samples = self._shape()
        return 1500 + math.ceil((2000 * sites + 32 * self.config.null_sites * samples) / 1e6)

    def _shape(self) -> tuple[int, int]:
        study = self.config.output / self.study
        return load_size(study, "sites"), load_size(study, "samples")

    def _work(self) -> float:
        sites, samples = self._shape()
        return sites * samples * self.config.imputations / 100 + _PLAN_VALUES
