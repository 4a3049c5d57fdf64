"""Interactions, squares and logarithms of an incomplete variable, and skewed confounders."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from hard.figures import Data, Figure, Rng, both, effect, excess, first, masked, matrix, nulls, repeats, table

TERMS = {
    "sex * x": {"x": 0.4, "sex_m:x": 0.4},
    "x + I(x^2)": {"x": 0.4, "I(x^2)": 0.25},
    "log(x)": {"log(x)": 0.6},
}


def driven_by_the_site(model: str, rng: Rng) -> Data:
    """800 people and one site, whose higher values make a third of x go missing."""
    age, male = rng.normal(size=800), rng.random(800) < 0.5
    x = 0.3 * age + 0.95 * rng.normal(size=800)
    columns = {"x": x, "sex_m:x": male * x, "I(x^2)": x**2, "log(x)": x}
    site = (
        0.2 * age
        + 0.3 * male
        + sum(size * columns[name] for name, size in TERMS[model].items())
        + rng.normal(size=800)
    )
    people = table(800, x=np.exp(x) if "log" in model else x, age=age, sex=np.where(male, "m", "f"))
    chances = special.expit(-0.9 + 1.2 * (site - site.mean()) / site.std())
    return matrix(site[None], people), masked(people, "x", chances, rng)


def terms(rng: Rng, share: float) -> Iterator[Figure]:
    for model, truth in TERMS.items():
        studies = (driven_by_the_site(model, rng) for _ in repeats(1000, share))
        pair = both(studies, rng, model=f"age + sex + {model}", exposure="x")
        for term, size in truth.items():
            yield from effect(f"`{model}`, {term}", pair, term, size, 0.92)


def interaction(rng: Rng, share: float) -> Iterator[Figure]:
    """Real shuffled sites, half of them with a main effect of the skewed, incomplete x."""

    def study() -> Data:
        people = table(
            600, x=rng.gamma(2, size=600), age=rng.normal(size=600), sex=rng.choice(["f", "m"], 600)
        )
        values = nulls("gse42861", 25_000, people, rng)
        values[::2] += 0.2 * people["x"].to_numpy()
        return matrix(values, people), masked(people, "x", 1 / 3, rng)

    pair = both((study() for _ in repeats(16, share)), rng, model="age + sex * x", exposure="sex:x")
    yield Figure("Nulls below 0.05, over expected", *(excess(one, 0.05) for one in pair), 0.85, 1.15)
    yield Figure("Nulls below 1e-4, over expected", *(excess(one, 1e-4) for one in pair), high=1.5)


def confounder(rng: Rng, share: float) -> Iterator[Figure]:
    """A dose that is 0 for most people, 35% missing, goes with the exposure and moves 20 sites by 0.7 SD."""

    def study() -> Data:
        x = rng.normal(size=1000)
        dose = rng.gamma(1.5, size=1000) * (rng.random(1000) < special.expit(-0.5 + x))
        people = table(1000, x=x, dose=dose, age=rng.normal(size=1000))
        values = nulls("gse42861", 100, people, rng)
        values[:20] += 0.7 * dose / dose.std()
        return matrix(values, people), masked(people, "dose", 0.35, rng)

    pair = [
        first(one, 20)
        for one in both((study() for _ in repeats(80, share)), rng, model="age + dose + x", exposure="x")
    ]
    yield Figure(
        "Confounded nulls: mean z", *((one["x_estimate"] / one["x_se"]).mean() for one in pair), -0.2, 0.2
    )
    yield Figure("Confounded nulls below 0.05", *(excess(one, 0.05) for one in pair), high=1.25)


def uneven_gaps(rng: Rng, share: float) -> Iterator[Figure]:
    """A confounder is missing for 75% of the exposed and 10% of the others, and moves 1 to 4 sites."""

    def study() -> Data:
        exposed = rng.random(400) < 0.5
        people = table(400, x=0.6 * exposed + rng.normal(size=400), e=1 * exposed)
        values = 0.7 * people["x"].to_numpy() * (np.arange(40) < rng.integers(1, 5))[:, None]
        values += nulls("gse42861", 40, people, rng)
        return matrix(values, people), masked(people, "x", np.where(exposed, 0.75, 0.1), rng)

    pair = [
        first(one, 1)
        for one in both((study() for _ in repeats(1000, share)), rng, model="x + e", exposure="e")
    ]
    z = [one["e_1_estimate"] / one["e_1_se"] for one in pair]
    yield Figure("Confounded nulls: mean square of z", *((one**2).mean() for one in z), high=1.1)


PARTS = {one.__name__: one for one in (terms, interaction, confounder, uneven_gaps)}
