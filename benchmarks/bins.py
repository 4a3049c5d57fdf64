"""The engine's CPU time beside R's, on one core.

    python benchmarks/bins.py [PART ...]

Needs Rscript with mice, limma, MASS, sandwich, lme4, survival and smcfcs. A bin's time is the mean over many
bins, with their preparation and the correction of their tails. `array` needs 12 GB of memory, and
`consortium` and `models` need EWASMI_DATA. The exit status is 1 if a target is missed.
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
from hard.figures import matrix, nulls
from hard.models import driven_by_the_site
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

    def site_cost(self, **changes: Any) -> float:
        return float(np.divide(*self.bin_cost(**changes)))

    def in_r(self, task: str, sites: int, imputations: int = IMPUTATIONS, sweeps: int = 1) -> float:
        """The seconds of a task of bins.R on the first sites, scaled to the default number of imputations."""
        model, script = self.settings["model"], Path(__file__).with_suffix(".R")
        with tempfile.TemporaryDirectory() as folder:
            spec = parse(model, self.settings.get("exposure", ""))
            names = [*spec.variables, *filter(None, [spec.cluster]), *self.settings.get("auxiliary", [])]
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
    """With the whole array's share of associated sites, which sets how many tails are corrected."""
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
    alone, binned = (study.site_cost(method=method) for method in ("separate", "random_bins"))
    yield Timing("`separate`, a site", alone, "`random_bins`", binned, 1 / 25)


def consortium() -> Iterator[Timing]:
    """Real skewed sites, shuffled, in a birth cohort of 974 with eight incomplete variables."""
    people, rng = birth_cohort(10).masked, np.random.default_rng(1)
    cells = {f"cells{at}": rng.gamma(8, 0.02, len(people)) for at in range(6)}
    settings = ARIES | {"model": " + ".join([*cells, ARIES["model"]]), "outliers": "iqr"}
    study = Study(matrix(nulls("gse42861", 3800, people, rng), people), people.assign(**cells), settings)
    in_r = "one `rlm` with HC0 errors", study.in_r("rlm", 200) / 200
    yield Timing(
        "A site of the usual plan: robust, with the IQR rule", study.site_cost(regression="robust"), *in_r, 10
    )
    yield Timing("With sandwich errors", study.site_cost(regression="sandwich"), *in_r)
    yield Timing("With least squares", study.site_cost(), *in_r)


def models() -> Iterator[Timing]:
    """974 samples, of which 30% lack BMI."""
    rng, people = np.random.default_rng(1), birth_cohort(10).complete[["age", "smoking"]]
    count = len(people)
    people = people.assign(
        bmi=np.where(rng.random(count) < 0.3, np.nan, rng.normal(26, 4, count)),
        sex=rng.choice(["female", "male"], count),
        person=np.arange(count) // 2,
        ill=1 * (rng.random(count) < 0.3),
        days=rng.exponential(1000, count).round(),
    )
    values = nulls("gse42861", 3800, people, rng)
    betas, right = matrix(values + values[::-1, people["person"]], people), "age + sex + smoking + bmi"
    for what, task, settings, least in [
        ("mixed", "lmer", {"model": f"{right} + (1 | person)", "exposure": "bmi"}, 20),
        ("logistic", "glm", {"model": f"ill ~ methylation + {right}"}, 5),
        ("Cox", "coxph", {"model": f"Surv(days, ill) ~ methylation + {right}"}, 5),
    ]:
        study = Study(betas, people, settings)
        yield Timing(
            f"A site, {what}", study.site_cost(), f"one `{task}`", study.in_r(task, 200) / 200, least
        )


def terms() -> Iterator[Timing]:
    rng = np.random.default_rng(1)
    (site, people), model = driven_by_the_site("sex * x", rng), "age + sex * x"
    betas = matrix(np.vstack([site, rng.standard_normal((7999, len(people)))]), people)
    study = Study(betas, people, {"model": model, "exposure": "x"})
    yield Timing(
        "A site, `sex * x`",
        study.site_cost(),
        "smcfcs, from 10 imputations",
        study.in_r("smcfcs", 1, 10),
        1000,
    )


def whole_array() -> Iterator[Timing]:
    study = study_of(smoking_cohort(ARRAY))
    seconds = cpu(lambda: ewasmi.analyse(study.betas, study.people, **SMOKING))
    yield Timing("`analyse` on 482,739 x 464", seconds, "eBayes(lmFit())", study.in_r("limma", ARRAY), 2)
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
    "consortium": consortium,
    "models": models,
    "terms": terms,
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
