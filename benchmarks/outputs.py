"""Time the writing of an EWAS's results and report, and weigh the report.

    python benchmarks/outputs.py

The results are the demo cohort's, repeated under new ids with some noise. Each measurement has a process of
its own, whose peak memory includes the results that it is given.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from reading import apart
from simulation import ewasmi

from ewasmi.config.load import load_config
from ewasmi.downstream.disclosure import decide
from ewasmi.downstream.outputs import write_outputs
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.outcome import Outcome
from ewasmi.workflow.inputs import sample_tables

CASES = [(482_739, False), (482_739, True), (900_000, True)]


def site_ids(sites):
    return pd.Index([f"cg{site:08}" for site in range(sites)], name="site")


def write_manifest(path, sites):
    rng = np.random.default_rng(1)
    genes = [f"GENE{gene};GENE{gene}" for gene in rng.integers(20_000, size=sites)]
    columns = {"CHR": rng.integers(1, 23, sites), "MAPINFO": rng.integers(1, 10**8, sites), "Gene": genes}
    pd.DataFrame(columns, site_ids(sites)).to_csv(path)


def enlarged(results, sites, seed):
    rng, rows = np.random.default_rng(seed), np.arange(sites) % len(results)
    columns = {name: column.array.take(rows) for name, column in results.items()}
    for name in results.select_dtypes(float):
        columns[name] = columns[name].to_numpy() * rng.uniform(0.9, 1, sites)
    return pd.DataFrame(columns, site_ids(sites), copy=False)


def write(folder, sites, manifest):
    config = load_config(folder / "config.yaml", {"manifest": "manifest.csv"} if manifest else {})
    results = pd.read_csv(config.output / "results.tsv.gz", sep="\t", index_col="site", keep_default_na=False)
    tables = sample_tables(config)
    ids = next(iter(tables.values()))["sample_id"].tolist()
    outcome = Outcome(
        enlarged(results, sites, 1),
        enlarged(results, sites, 2),
        ("smoking_former", "smoking_current"),
        assemble(tables, ids, config.sample_id, config.analyses()[""]),
        {"smoking": np.random.default_rng(1).integers(3, size=(100, 100))},
        json.loads((config.output / "private/run.json").read_text()),
    )
    start = time.process_time()
    write_outputs(folder / "large", outcome, config, decide({"": outcome.cohort}, config.min_cell)[""])
    (folder / "seconds").write_text(str(time.process_time() - start))


def main():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ewasmi("demo", folder)
        ewasmi("run", folder / "config.yaml", "--cores", 1, "--config", "bins_per_job=100")
        for sites, manifest in CASES:
            apart(write_manifest, folder / "manifest.csv", sites)
            peak = apart(write, folder, sites, manifest)[-1]
            seconds, size = (
                float((folder / "seconds").read_text()),
                (folder / "large/report.html").stat().st_size,
            )
            rows.append((f"{sites:,}", "yes" if manifest else "no", seconds, peak, size / 1e6))
    table = pd.DataFrame(rows, columns=["Sites", "Manifest", "CPU s", "Peak MB", "Report MB"])
    print(table.to_markdown(index=False, floatfmt=["", "", ".1f", ",.0f", ".2f"], disable_numparse=[0]))


if __name__ == "__main__":
    main()
