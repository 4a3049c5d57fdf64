"""Whether p-values and intervals mean what they say, on sites whose true effects are known.

    python benchmarks/calibration.py [--seed 1] [--share 1.0] [PART ...]

The parts that use the paper's cohort need EWASMI_DATA. Each analysis is set beside the complete-case analysis
of the same data. The exit status is 1 if a target is missed.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import click
import numpy as np
import pandas as pd
from accuracy import SMOKING, masked, paper_cohort, print_row, verdict
from scipy import special

import ewasmi
from ewasmi.config.analysis import Analysis
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.bins import analyse_bins
from ewasmi.ewas.planning import Planned, make_plan
from ewasmi.ewas.results import pool
from ewasmi.simulation.cohorts import birth_cohort, smoking_cohort
from ewasmi.stats.tails import inflation

ARIES = SMOKING | {
    "model": "age + parity + education + tenure + social_class + batch + smoking",
    "auxiliary": ["birth_weight", "alcohol", "smoked_in_pregnancy"],
}
NOISE = [f"x{at}" for at in range(56)]
BMI = {"model": "age + sex + bmi", "exposure": "bmi"}
CONFOUNDED = SMOKING | {"model": "age + sex + smoking + bmi", "exposure": "bmi"}

Data = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]
"""The betas, the masked sample table, and the true effects (sites by terms; NaN where unknown)."""


def shuffled(seed: int) -> Data:
    """The paper's cohort, whose real sites feed the score, and ten copies of each site shuffled as nulls."""
    (betas, people), rng = paper_cohort(), np.random.default_rng([seed, 3])
    nulls = pd.DataFrame(rng.permuted(np.tile(betas, (10, 1)), axis=1), columns=betas.columns)
    nulls.index = pd.Index([f"null{at}" for at in nulls.index])
    matrix, truth = pd.concat([betas, nulls]), pd.DataFrame(0.0, nulls.index, ["smoking_former"])
    return matrix, masked(people, seed), truth.reindex(matrix.index)


def generated(cohort: Callable[..., Any], nulls: int, **changes: int) -> Callable[[int], Data]:
    def make(seed: int) -> Data:
        made = replace(cohort(nulls + changes.get("associated", 600), seed=seed), **changes)
        betas, truth = made.in_memory()
        return betas, made.masked, truth

    return make


def rare_level(seed: int) -> Data:
    """Nine current smokers among 464 people."""
    cohort = smoking_cohort(10_600, seed=seed)
    people = cohort.complete.copy()
    people.loc[people.index[people["smoking"] == "current"][9:], "smoking"] = "former"
    betas, truth = replace(cohort, complete=people).in_memory()
    return betas, masked(people, seed), truth


def many_confounders(seed: int) -> Data:
    cohort, rng = smoking_cohort(10_600, seed=seed), np.random.default_rng([seed, 3])
    betas, truth = cohort.in_memory()
    return (
        betas,
        cohort.masked.assign(**{name: rng.standard_normal(len(cohort.masked)) for name in NOISE}),
        truth,
    )


def with_bmi(incomplete: str) -> Callable[[int], Data]:
    """BMI affects 600 sites. With smoking incomplete, it confounds those and 600 nulls."""

    def make(seed: int) -> Data:
        cohort, rng = (
            replace(smoking_cohort(10_600, seed=seed), associated=0),
            np.random.default_rng([seed, 3]),
        )
        (betas, _), people = cohort.in_memory(), cohort.complete
        dose = people["smoking"].map({"never": 0, "former": 1, "current": 2}).to_numpy(float)
        dose *= incomplete == "smoking"
        bmi = 26 + 2 * dose + 4 * rng.standard_normal(len(people))
        effects, confounding = np.zeros((2, len(betas)))
        effects[:600] = rng.choice([-1, 1], 600) * 0.15 * np.arange(1, 601) ** -0.27
        confounding[:1200] = rng.choice([-1, 1], 1200) * 2 * rng.permutation(np.arange(1, 1201)) ** -0.27
        unit = betas.std(axis=1).to_numpy()
        betas += np.outer(unit * effects, bmi - 26) + np.outer(unit * confounding, dose)
        people = people.assign(bmi=bmi)
        people[incomplete] = people[incomplete].mask(cohort.masked["smoking"].isna())
        return betas, people, pd.DataFrame({"bmi": unit * effects}, betas.index)

    return make


def driven_by_the_site(seed: int) -> Data:
    """One site among 450 has effects of 0.8 and 1.6, and each SD of it adds 1.5 to the log-odds of a gap."""
    people, rng = smoking_cohort(seed=seed).complete, np.random.default_rng([seed, 3])
    values = rng.standard_normal((450, len(people)))
    values[0] += people["smoking"].map({"never": 0, "former": 0.8, "current": 1.6}).to_numpy(float)
    chances = special.expit(-1.2 + 1.5 * (values[0] - values[0].mean()) / values[0].std())
    betas = pd.DataFrame(values, [f"cg{at}" for at in range(len(values))], people.index)
    truth = pd.DataFrame({"smoking_former": 0.8, "smoking_current": 1.6}, ["cg0"]).reindex(betas.index)
    return betas, people.assign(smoking=people["smoking"].mask(rng.random(len(people)) < chances)), truth


@dataclass(frozen=True)
class Part:
    data: Callable[[int], Data]
    repeats: int
    settings: dict[str, Any]
    level: float = 1e-3
    """The p-value at which the nulls are judged."""
    most_bias: tuple[float, ...] = ()
    """For each term, as a share of the true effect."""
    beside: dict[str, dict[str, str]] = field(default_factory=dict)
    """Other analyses of the same data, which have no target."""


POLYREG = {"polyreg": {"method": "random_bins", "imputer": "polyreg"}}
OTHERS = ("random_bins", "separate", "naive", "wu", "wu_bins", "pca", "ipw")
PARTS = {
    "shuffled": Part(shuffled, 40, SMOKING, 1e-4, beside=POLYREG),
    "generated": Part(generated(smoking_cohort, 25_000), 40, SMOKING, 1e-4, beside=POLYREG),
    "no_signal": Part(generated(smoking_cohort, 10_000, associated=0), 20, SMOKING),
    "rare_level": Part(rare_level, 20, SMOKING),
    "60_columns": Part(
        many_confounders, 20, SMOKING | {"model": " + ".join([*NOISE, "age + sex + smoking"])}
    ),
    "continuous": Part(with_bmi("bmi"), 20, BMI),
    "5_imputations": Part(generated(smoking_cohort, 10_000), 20, SMOKING | {"imputations": 5}),
    "20_imputations": Part(generated(smoking_cohort, 10_000), 20, SMOKING | {"imputations": 20}),
    "8_incomplete": Part(generated(birth_cohort, 10_000), 5, ARIES),
    "confounder": Part(with_bmi("smoking"), 20, CONFOUNDED, most_bias=(0.05,)),
    "site_driven": Part(driven_by_the_site, 400, SMOKING, most_bias=(0.05, 0.1)),
    **{
        kind: Part(generated(smoking_cohort, 10_000), 10, SMOKING | {"imputations": 20, "regression": kind})
        for kind in ("sandwich", "robust")
    },
    "methods": Part(shuffled, 8, SMOKING, beside={method: {"method": method} for method in OTHERS}),
}


@dataclass(frozen=True)
class Figures:
    nulls: int
    inflation: float
    excess: float
    """The share of null p-values below the part's level, over that level."""
    coverage: np.ndarray
    """For each term, of the 95% intervals of the true effects."""
    recovered: np.ndarray
    """For each term, the slope of the estimates on the true effects, in standard errors."""


def figures(runs: list[tuple[pd.DataFrame, pd.DataFrame]], level: float) -> Figures:
    results, truth = (pd.concat(frames, ignore_index=True) for frames in zip(*runs, strict=True))
    null, true = (truth == 0).all(axis=1), (truth.abs() > 0).all(axis=1)
    p, effects = results.loc[null, "p"].dropna().to_numpy(), truth[true].to_numpy()
    if not true.any():
        return Figures(len(p), inflation(p), (p < level).mean() / level, np.empty(0), np.empty(0))
    estimate, low, high, sd = (
        results.loc[true, [f"{term}_{name}" for term in truth]].to_numpy()
        for name in ("estimate", "ci_low", "ci_high", "sd")
    )
    return Figures(
        len(p),
        inflation(p),
        (p < level).mean() / level if len(p) else np.nan,
        ((low <= effects) & (effects <= high)).mean(axis=0),
        (estimate * effects / sd**2).sum(axis=0) / (effects**2 / sd**2).sum(axis=0),
    )


def measure(part: Part, share: float, first: int) -> dict[str, Figures]:
    analyses = {"complete cases": {"method": "complete_case"}, "default": {}} | part.beside
    runs: dict[str, list[tuple[pd.DataFrame, pd.DataFrame]]] = {name: [] for name in analyses}
    seeds = iter(range(first, first + 10 * part.repeats))
    while len(runs["default"]) < max(part.repeats * share, 1):
        betas, people, truth = part.data(seed := next(seeds))
        if "current" not in people["smoking"].to_numpy():  # No analysis can test a level that nobody shows.
            continue
        spread = {f"{term}_sd": betas.std(axis=1).to_numpy() for term in truth}
        for name, changes in analyses.items():
            results = ewasmi.analyse(betas, people, **part.settings | changes, seed=seed)
            runs[name].append((results.filter(regex="^p$|_estimate|_ci_").assign(**spread), truth))
    return {name: figures(own, part.level) for name, own in runs.items()}


def far_tail(samples: int, missing: float, seeds: range) -> dict[str, pd.DataFrame]:
    """The rate of p < 1e-5 and of p < 1e-7 among normal nulls, over nominal, by importance sampling.

    Each null is given a complete-case effect of a random size, and weighted by the chance of that size.
    """
    rates: dict[str, list[list[float]]] = {"complete_case": [], "score_bins": [], "separate": []}
    for seed in seeds:
        made, rng = smoking_cohort(samples=samples, seed=seed), np.random.default_rng([seed, 3])
        people = made.complete.assign(smoking=made.complete["smoking"].mask(rng.random(samples) < missing))
        design = pd.get_dummies(people[["age", "sex", "smoking"]], drop_first=True).to_numpy(float)
        design = np.c_[np.ones(samples), design] * people[["smoking"]].notna().to_numpy()
        plane, nulls = np.linalg.qr(design)[0][:, -2:], rng.standard_normal((made.sites, samples))
        along, sizes = nulls @ plane, rng.uniform(2, 8, (made.sites, 1))
        nulls += along * (sizes / np.linalg.norm(along, axis=1, keepdims=True) - 1) @ plane.T
        weights, betas = 6 * sizes[:, 0] * np.exp(-(sizes[:, 0] ** 2) / 2), made.in_memory()[0]
        for method, own in rates.items():
            analysis, planned = plan_of(betas, people, **SMOKING, method=method, seed=seed)
            plan = planned.plan
            moments = analyse_bins(plan, nulls.__getitem__)
            p = pool(moments, plan.rows, made.sites, planned.terms, plan.imputations, analysis).table["p"]
            own.append([(weights * (p < level)).mean() / level for level in (1e-5, 1e-7)])
    return {method: pd.DataFrame(own) for method, own in rates.items()}


def plan_of(betas: pd.DataFrame, people: pd.DataFrame, **settings: Any) -> tuple[Analysis, Planned]:
    """What `ewasmi.analyse` does before the bins, with the sites in the order given."""
    analysis, values = Analysis(**settings), betas.to_numpy()
    cohort = assemble({"samples": people.reset_index()}, list(betas.columns), ["auto"], analysis)
    return analysis, make_plan(cohort, values.__getitem__, np.arange(len(betas)), analysis)


def misses(part: Part, own: Figures, cases: Figures) -> Iterator[str]:
    # The sandwich of a robust fit is itself inflated in the complete cases, so it is no yardstick.
    reference = 1 if part.settings.get("regression") == "robust" else cases.inflation
    if own.nulls and not 0.92 <= own.inflation / reference <= 1.04:
        yield "lambda"
    if own.nulls and own.excess > 1.3 * max(cases.excess, 1):
        yield "small p-values"
    if (own.coverage < 0.93).any():
        yield "coverage"
    if part.most_bias and (np.abs(own.recovered - 1) > part.most_bias).any():
        yield "bias"


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "far_tail"]))
@click.option("--share", default=1.0, help="Of each part's repeats, for a quick look.")
@click.option("--seed", default=1, help="Of the first repeat. The others count on from it.")
def main(parts: tuple[str, ...], share: float, seed: int) -> None:
    warnings.simplefilter("ignore", UserWarning)
    header = ["Part", "Analysis", "Nulls", "Lambda", "Level", "Nulls below it, over expected", "Coverage"]
    print_row([*header, "Estimate over truth", "Targets"], header=True)
    failed = False
    for name, part in PARTS.items():
        if parts and name not in parts:
            continue
        found = measure(part, share, seed)
        missed = ", ".join(misses(part, found["default"], found["complete cases"]))
        failed |= bool(missed)
        for analysis, own in found.items():
            nulls = [f"{own.nulls:,}", f"{own.inflation:.3f}", f"{part.level:g}", f"{own.excess:.2f}"]
            print_row(
                [
                    f"`{name}`" * (analysis == "complete cases"),
                    analysis,
                    *(nulls if own.nulls else [""] * 4),
                    ", ".join(f"{value:.1%}" for value in own.coverage),
                    ", ".join(f"{value:.3f}" for value in own.recovered),
                    f"{verdict(not missed)} {missed}".strip() * (analysis == "default"),
                ]
            )
    if "far_tail" in parts or not parts:
        print_row(["People", "Missing", "Method", "p < 1e-5, over expected", "p < 1e-7"], header=True)
        for samples, missing in ((200, 0.5), (464, 0.3), (1000, 0.3)):
            for method, rates in far_tail(
                samples, missing, range(seed, seed + max(int(30 * share), 2))
            ).items():
                cells = (f"{rate.mean():.2f} ± {rate.sem():.2f}" for _, rate in rates.items())
                print_row([samples, f"{missing:.0%}", f"`{method}`", *cells])
    sys.exit(failed)


if __name__ == "__main__":
    main()
