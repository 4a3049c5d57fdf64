"""What `ewasmi check` says of a longitudinal study."""

from ewasmi.config.longitudinal import COMPLETE, LongitudinalConfig
from ewasmi.errors import listing
from ewasmi.longitudinal.analysis import imputable_families, load, people_in_window
from ewasmi.longitudinal.stepwise import plan_steps
from ewasmi.stats.variance_components import PolygenicModel


def describe(config: LongitudinalConfig) -> str:
    """Read every input, stop at whatever would stop a job, and summarise the study."""
    inputs = load(config)
    visits = inputs.study.visits
    if config.complete_visits:
        load(config, COMPLETE)
    if {"propensity", "regression"} & set(config.methods):
        plan_steps(inputs.study)
    if "family" in config.methods:
        imputable_families(inputs)
    in_window = visits["person"][people_in_window(inputs.study, config)].unique()
    lines = [
        f"People: {len(inputs.study.keys):,}, of whom {len(in_window):,} have a visit at ages "
        f"{config.age_window[0]:g} to {config.age_window[1]:g}.",
        f"Visits before drop-out: {len(visits):,}, with {visits['sbp'].isna().sum():,} pressures and "
        f"{visits['treated'].isna().sum():,} treatments to impute.",
    ]
    if inputs.pedigree is None:
        lines.append("Pedigree: none, so there is no heritability.")
    else:
        families = inputs.families(in_window)
        PolygenicModel(families)
        sizes = [len(members) for group in families for members in group.members if len(members) > 1]
        lines.append(
            f"Pedigree: {len(inputs.pedigree.keys):,} people. In the age window, {sum(sizes):,} are in "
            f"{len(sizes):,} families of up to {max(sizes, default=1):,}."
        )
    lines.append(f"Methods: {', '.join(config.compared())}; {config.imputations} imputations.")
    left_out = {f"People left out for {reason}": ids for reason, ids in inputs.study.left_out.items()}
    for phrase, people in {**left_out, **inputs.notes()}.items():
        named = f"{people:,}" if isinstance(people, int) else f"{len(people):,} ({listing(people, 3)})"
        lines.append(f"{phrase}: {named}.")
    return "\n".join([*lines, "", inputs.study.missingness().to_string(index=False)])
