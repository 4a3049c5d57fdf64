"""Chained equations for the paper's methods, with either imputer."""

import numpy as np

from ewasmi.imputation.bayesian import Bayesian
from ewasmi.imputation.model import ImputationModel
from ewasmi.imputation.polyreg import Polyreg
from ewasmi.imputation.streams import Random

IMPUTERS: dict[str, type[Bayesian | Polyreg]] = {"bayesian": Bayesian, "polyreg": Polyreg}


def impute(model: ImputationModel, sites: np.ndarray, rng: Random) -> list[np.ndarray]:
    """Impute every target, separately for each group of sites.

    Parameters
    ----------
    sites
        (groups, sites, samples), standardised and complete.

    Returns
    -------
    For each target, (groups, missing, imputations). Imputation i is from chain i % chains.
    """
    groups, fixed = len(sites), len(model.fixed)
    constant = np.empty((groups, 1, fixed + sites.shape[1], sites.shape[2]))
    constant[:, 0, :fixed], constant[:, 0, fixed:] = model.fixed, sites
    state = np.repeat(model.start[None], groups, axis=0)
    imputer = IMPUTERS[model.imputer](model, constant, state)
    if len(model.targets) == 1:
        # The conditional does not depend on earlier draws, so they can all be made at once.
        return [imputer.draw(0, model.imputations, rng)[:, 0]]

    rounds = -(-model.imputations // model.chains)
    kept: list[list[np.ndarray]] = [[] for _ in model.targets]
    for sweep in range(-model.burn_in, (rounds - 1) * model.thinning + 1):
        for index, target in enumerate(model.targets):
            values = imputer.draw(index, 1, rng)[..., 0]
            imputer.update(index, target.encode(values))
            if sweep >= 0 and sweep % model.thinning == 0:
                kept[index].append(values.mT)
    return [np.concatenate(values, axis=-1)[..., : model.imputations] for values in kept]
