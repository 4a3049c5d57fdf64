"""The engine's CPU time beside R's, on one core.

    python benchmarks/bins.py [PART ...]

Needs Rscript with mice, limma and MASS. A bin's time is the mean over many bins, with their preparation and
refinement. `array` needs 12 GB of memory. The exit status is 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from accuracy import SMOKING, print_row, verdict
from calibration import ARIES, plan_of
from threadpoolctl import threadpool_limits

import ewasmi
from ewasmi.ewas.bins import analyse_bins
from ewasmi.model.formula import parse
from ewasmi.simulation.cohorts import SyntheticCohort, birth_cohort, smoking_cohort

ARRAY = 482_739
IMPUTATIONS = 100


@dataclass(frozen=True)
class Timing:
    what: str
    seconds: float
    against: str
    their_seconds: float
    least: float = 0.0
    """The target for their time over ours."""


@dataclass(frozen=True)
class Study:
    betas: pd.DataFrame
    people: pd.DataFrame
    settings: dict[str, Any]

    def bin_cost(self, **changes: Any) -> tuple[float, int]:
        """The seconds of a bin, and its sites."""
        plan = plan_of(self.betas, self.people, **self.settings | changes)[1].plan
        return cpu(partial(analyse_bins, plan, self.betas.to_numpy().__getitem__)) / plan.bins, plan.bounds[1]

    def in_r(self, task: str, sites: int, imputations: int = IMPUTATIONS, sweeps: int = 1) -> float:
        """The seconds of a task of bins.R on the first sites, scaled to the default number of imputations."""
        model, script = self.settings["model"], Path(__file__).with_suffix(".R")
        with tempfile.TemporaryDirectory() as folder:
            names = [*parse(model).variables, *self.settings.get("auxiliary", [])]
            self.people[names].to_csv(Path(folder, "people.csv"), index=False)
            np.ascontiguousarray(self.betas[:sites]).tofile(Path(folder, "betas.bin"))
            printed = subprocess.check_output(
                ["Rscript", script, folder, task, model, str(imputations), str(sweeps)],
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )
        return float(printed) * IMPUTATIONS / imputations


def cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def study_of(cohort: SyntheticCohort, settings: dict[str, Any] = SMOKING) -> Study:
    """With the whole array's share of associated sites, which sets how many are refined."""
    betas, _ = replace(cohort, associated=-(-cohort.sites * 600 // ARRAY)).in_memory()
    return Study(betas, cohort.masked, settings)


def widened(cohort: SyntheticCohort, columns: int) -> tuple[SyntheticCohort, dict[str, Any]]:
    """With confounders of noise beside the model's three variables."""
    rng = np.random.default_rng(1)
    noise = {f"x{at}": rng.standard_normal(len(cohort.masked)) for at in range(columns - 3)}
    model = " + ".join([*noise, SMOKING["model"]])
    return replace(cohort, masked=cohort.masked.assign(**noise)), SMOKING | {"model": model}


def default_bin() -> Iterator[Timing]:
    study = study_of(smoking_cohort(90_000))
    seconds, sites = study.bin_cost()
    in_r = "mice and lmFit", study.in_r("mice", sites)
    yield Timing(f"A default bin of {sites}", seconds, *in_r, 10_000)
    study = replace(study, betas=study.betas[:18_000])
    yield Timing("With `polyreg`", study.bin_cost(method="random_bins", imputer="polyreg")[0], *in_r, 1_000)
    for share in (0.001, 0.02):
        gappy = study.betas.mask(np.random.default_rng(1).random(study.betas.shape) < share)
        yield Timing(
            f"With {share:.1%} of the betas missing", replace(study, betas=gappy).bin_cost()[0], *in_r
        )


def aries_bin() -> Iterator[Timing]:
    study = study_of(birth_cohort(4_750), ARIES)
    seconds, sites = study.bin_cost()
    against = "mice's defaults, from 2 imputations"
    yield Timing(f"An ARIES-shaped bin of {sites}", seconds, against, study.in_r("mice", sites, 2, 5), 5_000)


def separate() -> Iterator[Timing]:
    study = study_of(smoking_cohort(9_000))
    alone, binned = (np.divide(*study.bin_cost(method=method)) for method in ("separate", "random_bins"))
    yield Timing("`separate`, a site", alone, "`random_bins`", binned, 1 / 25)


def robust() -> Iterator[Timing]:
    study = study_of(smoking_cohort(1_800))
    seconds, sites = study.bin_cost(regression="robust")
    yield Timing("A robust bin, with its imputation", seconds, "rlm alone", study.in_r("rlm", sites), 30)
    study = study_of(*widened(smoking_cohort(450), 20))
    seconds, sites = study.bin_cost(regression="robust")
    yield Timing("With 20 columns", seconds, "rlm alone", study.in_r("rlm", sites))


def whole_array() -> Iterator[Timing]:
    study = study_of(smoking_cohort(ARRAY))
    seconds = cpu(lambda: ewasmi.analyse(study.betas, study.people, **SMOKING))
    yield Timing(
        "`analyse` on 482,739 x 464", seconds, "eBayes(lmFit())", study.in_r("limma", ARRAY), 1 / 1.5
    )
    betas = pd.DataFrame(np.ascontiguousarray(study.betas), columns=study.betas.columns, copy=False)
    tracemalloc.start()
    planning = cpu(lambda: plan_of(betas, study.people, **SMOKING))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    binned = replace(study, betas=betas).bin_cost()
    yield Timing(f"The score, in {peak / 1e6:.0f} MB", planning, "the bins", ARRAY * np.divide(*binned), 1)


def shapes() -> Iterator[Timing]:
    cases = [(100, 0.3, 3), (1000, 0.3, 3), (5000, 0.3, 3), (464, 0.05, 3), (464, 0.6, 3)]
    for samples, missing, columns in [*cases, (464, 0.3, 20), (464, 0.3, 60), (5000, 0.6, 60)]:
        cohort = smoking_cohort(9_000, samples)
        smoking = cohort.complete["smoking"].mask(np.random.default_rng(2).random(samples) < missing)
        study = study_of(*widened(replace(cohort, masked=cohort.complete.assign(smoking=smoking)), columns))
        seconds, sites = study.bin_cost()
        few = 2 if samples > 1000 else 20
        what = f"{samples:,} people, {missing:.0%} missing, {columns} columns, a bin of {sites}"
        yield Timing(what, seconds, f"mice and lmFit, from {few} imputations", study.in_r("mice", sites, few))


PARTS = {
    "default": default_bin,
    "aries": aries_bin,
    "separate": separate,
    "robust": robust,
    "array": whole_array,
    "shapes": shapes,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    threadpool_limits(1)
    print_row(["Work", "CPU", "Against", "Its CPU", "Speed", "Target"], header=True)
    failed = False
    for timing in (timing for name in parts or PARTS for timing in PARTS[name]()):
        ratio = timing.their_seconds / timing.seconds
        failed |= bool(ratio < timing.least)
        target = f"{times(timing.least)}: {verdict(ratio >= timing.least)}" if timing.least else ""
        ours, theirs = map(duration, (timing.seconds, timing.their_seconds))
        print_row([timing.what, ours, timing.against, theirs, times(ratio), target])
    sys.exit(failed)


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f} x" if ratio >= 10 else f"{ratio:.2g} x" if ratio >= 1 else f"1/{1 / ratio:.3g} x"


if __name__ == "__main__":
    main()
