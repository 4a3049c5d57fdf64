"""Principal components of methylation, from one streamed pass."""

import numpy as np

from ewasmi.ewas.sites import Sites


def principal_components(sites: Sites) -> tuple[np.ndarray, int]:
    """The components of the standardised sites, and how many of them stand out from noise.

    A missing value counts as its site's mean. The components are rows (components, samples) with mean
    square 1, the strongest first. Noise ends at the Marchenko-Pastur edge, which is what Horn's parallel
    analysis finds by simulation.
    """
    samples = len(sites.preparation.columns)
    gram, count = np.zeros((samples, samples)), 0
    for _, block in sites.blocks():
        gram += block.values.T @ block.values
        count += int(np.count_nonzero(block.unit))
    variances, vectors = np.linalg.eigh(gram)
    components = vectors.T[variances > 1e-9 * variances[-1]][::-1] * np.sqrt(samples)
    # A sign is arbitrary. Fixing it keeps the draws the same wherever the job runs.
    components *= np.sign((components**3).sum(axis=1, keepdims=True) + 1e-300)
    return components, int((variances > (np.sqrt(count) + np.sqrt(samples)) ** 2).sum())
