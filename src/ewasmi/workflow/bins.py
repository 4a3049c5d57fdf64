"""The job that analyses a range of bins. It imports only numpy and h5py, as starting is most of its cost."""

from itertools import groupby
from pathlib import Path

import numpy as np

from ewasmi.errors import InputError
from ewasmi.ewas.bins import analyse_batch, read_batches, read_bins
from ewasmi.ewas.sites import Block
from ewasmi.io.partials import write_partial
from ewasmi.io.plans import read_plan
from ewasmi.io.sites import open_store
from ewasmi.workflow.code import ANALYSES, code_key
from ewasmi.workflow.job import reason


def analyse(store_path: Path, plan_path: Path, bins: range, folder: Path) -> None:
    """Write the moments of these bins to `folder`.

    If some bins fail, each unbroken range of the others is still written, and the job then stops with the
    reasons.
    """
    outline, plans = read_plan(plan_path, "plans")
    plan = plans[0]
    if outline.code != code_key(ANALYSES):
        raise InputError("The code changed during the run. Run the same command again.")
    done: dict[int, np.ndarray] = {}
    failed: dict[int, Exception] = {}

    def attempt(batch: range, block: Block) -> None:
        """Analyse a batch of bins. If it fails, try them one by one, to find which are at fault."""
        try:
            cuts = plan.bounds[batch.start + 1 : batch.stop] - plan.bounds[batch.start]
            moments = np.stack([analyse_batch(one, batch, block) for one in plans])
            done.update(zip(batch, np.split(moments, cuts, axis=1), strict=True))
        except Exception as error:
            if len(batch) == 1:
                failed[batch.start] = error
                return
            for index, sites in read_bins(plan, store.read, batch):
                attempt(range(index, index + 1), sites)

    try:
        with open_store(store_path) as store:
            for batch, block in read_batches(plan, store.read, bins):
                attempt(batch, block)
    finally:
        for succeeded, group in groupby(bins, done.__contains__):
            if succeeded:
                run = list(group)
                moments = np.concatenate([done[index] for index in run], axis=1)
                write_partial(folder, outline.fingerprint, range(run[0], run[-1] + 1), moments)
    if failed:
        reasons = "\n".join(f"bin {index}: {reason(error)}" for index, error in failed.items())
        raise InputError(reasons) from next(iter(failed.values()))
