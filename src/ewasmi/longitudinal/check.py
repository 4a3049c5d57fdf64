"""What `ewasmi check` says of a longitudinal study."""

from ewasmi.config.longitudinal import COMPLETE, LongitudinalConfig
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
    return "\n".join([*lines, *inputs.notes(), "", inputs.study.missingness().to_string(index=False)])
