"""The default method on the cohorts that are hardest for it, beside the complete cases.

    python benchmarks/hard_cohorts.py [--seed 1] [--share 1.0] [PART ...]

EWASMI_DATA names the folder of the public data, and the part `peers` needs R with smcfcs and sva.
The exit status is 1 if a target is missed.
"""

import sys
import warnings

import click
import numpy as np
from accuracy import print_row, verdict
from hard import models, outcomes, peers, structure, tails

PARTS = tails.PARTS | models.PARTS | structure.PARTS | outcomes.PARTS | peers.PARTS


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=1)
@click.option("--share", default=1.0, help="Of each part's repeats, for a quick look.")
def main(parts: tuple[str, ...], seed: int, share: float) -> None:
    print_row(["Part", "Measure", "Default", "Complete cases", "Target", ""], header=True)
    warnings.simplefilter("ignore", UserWarning)
    failed = False
    for name in parts or PARTS:
        rng = np.random.default_rng([seed, list(PARTS).index(name)])
        for at, figure in enumerate(PARTS[name](rng, share)):
            failed |= not figure.met
            print_row([f"`{name}`" * (at == 0), *figure.cells(), verdict(figure.met) * bool(figure.target)])
    sys.exit(failed)


if __name__ == "__main__":
    main()
