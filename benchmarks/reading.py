"""Time the import of a matrix: a large CSV against `pandas.read_csv`, then a small one in each format.

    python benchmarks/reading.py [--sites 482739] [--samples 464] [--digits 5] [--small-sites 20000]

An import is `open_matrix` and `write_store`: it parses the file, and also writes the store.
Each measurement has a process of its own, and the large CSV's are the median of five, taken in turns.
The temporary folder (TMPDIR) needs 6 GB at the default size.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import rdata
from workflow import timed

from ewasmi.config.inputs import MatrixOptions
from ewasmi.io.matrices import open_matrix
from ewasmi.io.store import write_store


def betas(sites, samples, digits):
    """Random betas, one in a thousand of them missing."""
    rng = np.random.default_rng(1)
    values = rng.beta(0.6, 0.6, (sites, samples)).round(digits)
    values[rng.random(values.shape) < 0.001] = np.nan
    ids = pd.Index([f"cg{site:08}" for site in range(sites)], name="site")
    return pd.DataFrame(values, ids, [f"GSM{sample:07}" for sample in range(samples)])


def write_large(path, sites, samples, digits):
    """Repeat 2,000 rows under new ids, as formatting them all would take longer than the benchmark."""
    header, *lines = betas(2000, samples, digits).to_csv(na_rep="NA").splitlines(keepends=True)
    rows = [line.partition(",")[2] for line in lines]
    with path.open("w") as file:
        file.write(header)
        file.writelines(f"cg{site:08},{rows[site % len(rows)]}" for site in range(sites))


def write_small(folder, sites, samples, digits):
    frame = betas(sites, samples, digits)
    text = frame.to_csv(sep="\t")
    (folder / "betas.tsv").write_text(text)
    (folder / "decimal_commas.csv").write_text(text.replace("\t", ";").replace(".", ","))
    (folder / "series_matrix.txt").write_text(
        f"!Series_title\tx\n!series_matrix_table_begin\n{text}!series_matrix_table_end\n"
    )
    frame.to_csv(folder / "betas.csv.gz", compression={"method": "gzip", "compresslevel": 1})
    frame.T.to_csv(folder / "samples_in_rows.csv")
    frame.to_parquet(folder / "betas.parquet")
    with h5py.File(folder / "betas.h5", "w") as file:
        file.update(betas=frame.to_numpy(), sites=list(frame.index), samples=list(frame.columns))
    plain = frame.set_axis(pd.Index(frame.index, dtype=object, name=None))
    rdata.write_rds(folder / "betas.rds", plain, compression=None)


def import_matrix(path):
    write_store(open_matrix(path, MatrixOptions(), []), path.with_name("store"), "")
    path.with_name("store").unlink()


def import_by_workflow(path, samples):
    """The CPU seconds of Snakemake and the job."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        betas(1, samples, 5).T.fillna(0.5).set_axis(["x"], axis=1).to_csv(folder / "samples.csv")
        keys = {"methylation": str(path), "samples": "samples.csv", "model": "x", "exposure": "x"}
        (folder / "config.yaml").write_text(json.dumps(keys))
        return timed(folder, [sys.executable, "-m", "ewasmi", "run", "config.yaml", "prepare"]).cpu


def read_with_pandas(path):
    pd.read_csv(path, index_col=0)


def measured(function, *arguments):
    start, began = time.process_time(), time.perf_counter()
    function(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - began, time.process_time() - start, peak * 1024 / 1e6


def apart(function, *arguments):
    """The elapsed and CPU seconds and the peak megabytes of a call, in a new process."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(measured, function, *arguments).result()


def show(title, rows):
    """A Markdown table of each label's figures."""
    table = pd.DataFrame(rows).T
    names = ["Elapsed s", "CPU s", "Peak MB", "Workflow, CPU s"][: table.shape[1]]
    print(table.to_markdown(headers=[title, *names], floatfmt=["", ".2f", ".2f", ",.0f", ".1f"]), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", type=int, default=482_739)
    parser.add_argument("--samples", type=int, default=464)
    parser.add_argument("--digits", type=int, default=5, help="decimals: 5 in GSE50660, 15 from R")
    parser.add_argument("--small-sites", type=int, default=20_000, help="for each format; 0 skips them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "large.csv"
        apart(write_large, path, options.sites, options.samples, options.digits)
        rounds = [[apart(reader, path) for reader in (import_matrix, read_with_pandas)] for _ in range(5)]
        ours, theirs = np.median(rounds, axis=0)
        title = f"CSV of {options.sites:,} x {options.samples:,}, {path.stat().st_size / 1e6:,.0f} MB"
        show(title, {"ewasmi": ours, "`pandas.read_csv`": theirs})
        print("ewasmi over pandas: {:.2f} elapsed, {:.2f} CPU.\n".format(*np.divide(ours, theirs)))
        path.unlink()
        if options.small_sites:
            apart(write_small, Path(name), options.small_sites, options.samples, options.digits)
            rows = {
                path.name: [*apart(import_matrix, path), import_by_workflow(path, options.samples)]
                for path in sorted(Path(name).iterdir())
            }
            show(f"{options.small_sites:,} x {options.samples:,}", rows)


if __name__ == "__main__":
    main()
