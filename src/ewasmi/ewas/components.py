"""Principal components of methylation, computed in one pass over the matrix."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg

from ewasmi.ewas.sites import Sites


def principal_components(sites: Sites, most: int) -> tuple[np.ndarray, int]:
    """Return `leading_components` of the standardised sites. A missing value counts as its site's mean."""
    blocks = (block.values for _, block in sites.blocks())
    return leading_components(blocks, len(sites.rows), len(sites.preparation.columns), most)


def leading_components(
    blocks: Iterable[np.ndarray], sites: int, samples: int, most: int
) -> tuple[np.ndarray, int]:
    """Compute the leading principal components of a matrix that is given in blocks of sites.

    Parameters
    ----------
    blocks
        (some sites, samples) arrays, in which each row has mean square 1 or is all 0.
    sites, samples
        The shape of the whole matrix.

    Returns
    -------
    Up to `most` components, as a (components, samples) array with mean square 1 and the strongest first, and
    the number of them that stand out from noise. Noise ends at the Marchenko-Pastur edge, which is what
    Horn's parallel analysis finds by simulation.
    """
    # Decompose the cross-products of the sites or of the samples, whichever are fewer.
    whole = np.concatenate(list(blocks)) if sites < samples else None
    gram = np.zeros((min(sites, samples),) * 2, order="F")
    for rows in blocks if whole is None else [whole.T]:
        gram = linalg.blas.dsyrk(1.0, rows.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
    edge = (np.sqrt(np.trace(gram) / samples) + np.sqrt(samples)) ** 2
    wanted = max(len(gram) - most, 0), len(gram) - 1
    variances, vectors = linalg.eigh(gram, subset_by_index=wanted, overwrite_a=True, check_finite=False)
    components = vectors.T[variances > 1e-9 * variances[-1]][::-1]
    components = components if whole is None else components @ whole
    # A component's sign is arbitrary. Making its skewness positive gives the same draws on every machine.
    signs = np.sign((components**3).sum(axis=1) + 1e-300)
    scales = signs * np.sqrt(samples) / np.linalg.norm(components, axis=1)
    return components * scales[:, None], int((variances > edge).sum())
