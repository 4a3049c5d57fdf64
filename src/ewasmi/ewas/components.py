"""Principal components of methylation, from one streamed pass."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg

from ewasmi.ewas.sites import Sites


def principal_components(sites: Sites, most: int) -> tuple[np.ndarray, int]:
    """As `leading_components`, of the standardised sites. A gap counts as its site's mean."""
    blocks = (block.values for _, block in sites.blocks())
    return leading_components(blocks, len(sites.rows), len(sites.preparation.columns), most)


def leading_components(
    blocks: Iterable[np.ndarray], sites: int, samples: int, most: int
) -> tuple[np.ndarray, int]:
    """Of (sites, samples) blocks whose rows have mean square 1, or are 0.

    Returns
    -------
    Up to `most` components (components, samples) with mean square 1, the strongest first, and how many of
    them stand out from noise. Noise ends at the Marchenko-Pastur edge, which is what Horn's parallel analysis
    finds by simulation.
    """
    # The cross-products are those of the smaller side.
    whole, gram = (
        np.concatenate(list(blocks)) if sites < samples else None,
        np.zeros((min(sites, samples),) * 2, order="F"),
    )
    for rows in blocks if whole is None else [whole.T]:
        gram = linalg.blas.dsyrk(1.0, rows.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
    edge = (np.sqrt(np.trace(gram) / samples) + np.sqrt(samples)) ** 2
    wanted = max(len(gram) - most, 0), len(gram) - 1
    variances, vectors = linalg.eigh(gram, subset_by_index=wanted, overwrite_a=True, check_finite=False)
    components = vectors.T[variances > 1e-9 * variances[-1]][::-1]
    components = components if whole is None else components @ whole
    # A sign is arbitrary. Fixing it keeps the draws the same wherever the job runs.
    scales = (
        np.sign((components**3).sum(axis=1) + 1e-300) * np.sqrt(samples) / np.linalg.norm(components, axis=1)
    )
    return components * scales[:, None], int((variances > edge).sum())
