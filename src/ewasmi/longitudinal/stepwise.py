"""The paper's imputation: visit by visit, treatment and then pressure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ewasmi.errors import InputError
from ewasmi.longitudinal.design import standard_design
from ewasmi.longitudinal.study import Completed, Study

Draw = Callable[[np.ndarray, np.ndarray, np.ndarray, int, np.random.Generator], np.ndarray]

DONORS_PER_TERM = 3


@dataclass(frozen=True)
class Step:
    """One model: a variable at one visit of one cohort, for the people with equally long histories."""

    variable: str
    donors: np.ndarray
    """The rows that the model is fitted to."""
    takers: np.ndarray
    """The rows that it fills."""
    depth: int
    """The number of earlier visits that predict."""
    label: str


def plan_steps(study: Study) -> list[Step]:
    """The models in the order of fitting. A late entrant's has only the visits since their entry."""
    earlier = study.visits.groupby("person").cumcount().to_numpy()
    steps = []
    for (cohort, visit), group in study.visits.groupby(["cohort", "visit"]):
        rows = group.index.to_numpy()
        for variable in ("treated", "sbp"):
            gap = group[variable].isna().to_numpy()
            label = f"{variable!r} at visit {visit} of cohort {cohort!r}"
            for depth in np.unique(earlier[rows[gap]]):
                donors = rows[~gap & (earlier[rows] >= depth)]
                if len(donors) < DONORS_PER_TERM:
                    raise InputError(
                        f"Only {len(donors)} comparable people have {label}, too few to impute it from. "
                        "Fill in or delete that visit, or use `methods: [casewise, family]`."
                    )
                steps.append(Step(variable, donors, rows[gap & (earlier[rows] == depth)], int(depth), label))
    return steps


def impute_stepwise(study: Study, draw: Draw, imputations: int, rng: np.random.Generator) -> Completed:
    """Impute each cohort apart, in the order of its visits.

    Treatment is drawn given the visit's age and BMI and all earlier pressures and treatments; pressure
    given those and the visit's treatment.

    Parameters
    ----------
    draw
        `draw_linear` or `draw_propensity`.
    """
    values = {name: np.tile(study.column(name), (imputations, 1)) for name in ("treated", "sbp")}
    covariates = study.visits[["age", "bmi"]].to_numpy()
    notes = []
    for step in plan_steps(study):
        rows = np.concatenate([step.donors, step.takers])
        donor = np.arange(len(rows)) < len(step.donors)
        # A person's visits are consecutive rows, so the history lies just above: latest first.
        history = rows[:, None] - np.arange(1, step.depth + 1)
        terms = len(step.donors) // DONORS_PER_TERM
        for treated, sbp, target in zip(values["treated"], values["sbp"], values[step.variable], strict=True):
            past = np.stack([sbp[history], treated[history]], axis=2).reshape(len(rows), -1)
            present = [treated[rows]] if step.variable == "sbp" else []
            design = standard_design(np.column_stack([*present, covariates[rows], past]), donor)
            if design.shape[1] > terms:
                notes.append(f"Few people have {step.label}, so its model kept only the latest terms.")
            drawn = draw(design[donor, :terms], target[step.donors], design[~donor, :terms], 1, rng)[0]
            # A drawn treatment is the chance of being treated, which leaves 0 and 1 as they are.
            target[step.takers] = rng.random(len(drawn)) < drawn if step.variable == "treated" else drawn
    return Completed(values["sbp"], values["treated"], tuple(dict.fromkeys(notes)))
