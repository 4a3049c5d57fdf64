"""The paper's small example: an outcome that is left out of the imputation model is biased towards zero."""

import time
from dataclasses import replace

import numpy as np

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.config.analysis import Method, Settings
from ewasmi.config.models import without_idle
from ewasmi.ewas.planning import make_plan
from ewasmi.simulation.masking import ILLUSTRATION, masked, stream
from ewasmi.simulation.measures import Figures, Measure
from ewasmi.simulation.repeats import Repeats
from ewasmi.simulation.study import pooled

PEOPLE, EXPOSED, MISSING, EFFECT = 1000, 0.8, 0.5, 0.2
SDS = np.array([1, 4, 2, 2, 1, 1, 0.5])


def illustrate(seed: int, repeats: int) -> Repeats:
    """Each outcome's estimate by four analyses, on new data in each repeat."""
    return Repeats.of(_repeat(stream(seed, ILLUSTRATION, repeat)) for repeat in range(repeats))


def _repeat(rng: np.random.Generator) -> Figures:
    exposure = Variable("exposed", "binary", ("no", "yes"), (rng.random(PEOPLE) < EXPOSED).astype(float))
    outcomes = EFFECT * exposure.values + SDS[:, None] * rng.standard_normal((len(SDS), PEOPLE))
    complete = Cohort(tuple(map(str, range(PEOPLE))), np.arange(PEOPLE), (exposure,), (), exposure.name, {})
    gappy = masked(complete, {exposure.name: np.full(PEOPLE, MISSING)}, rng)
    every = np.arange(len(SDS))
    analyses: dict[str, tuple[Cohort, Method, np.ndarray]] = {
        "complete_data": (complete, "complete_case", every),
        "complete_case": (gappy, "complete_case", every),
        "all_outcomes": (gappy, "random_bins", every),
        "significant_outcomes": (gappy, "naive", every[1:]),  # The first is never a candidate.
    }
    start = time.process_time()
    for name, (cohort, method, candidates) in analyses.items():
        keys = {"model": exposure.name, "exposure": exposure.name, "method": method, "bin_size": len(SDS)}
        keys |= {"bonferroni_tests": 1, "seed": int(rng.integers(2**62))}
        settings = Settings.model_validate(without_idle(keys))
        planned = make_plan(cohort, outcomes.__getitem__, candidates, settings)
        plan = replace(planned.plan, rows=every, bounds=np.array([0, len(every)]))
        table = pooled(plan, outcomes.__getitem__, planned.terms, settings).table
        for outcome, estimate in enumerate(table["exposed_yes_estimate"]):
            yield Measure("illustration", name, str(outcome + 1)), estimate
            if method == "naive":
                included = outcome in planned.findings["selected_rows"]
                yield Measure("illustration", "included_pct", str(outcome + 1)), 100 * included
                yield (
                    Measure("illustration", "when_left_out", str(outcome + 1)),
                    np.nan if included else estimate,
                )
    yield Measure("time", "seconds"), time.process_time() - start
