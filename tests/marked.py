"""Small studies of each kind, with secrets planted in them."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
from commands import Project

from ewasmi.demo import write_demo
from ewasmi.longitudinal.example import simulate, write_tables

MARK = "zqx"
"""In every id, in the folder's name, in a URL's token, and in a level that one person has."""
KINDS = ("ewas", "simulation", "longitudinal")
LEVELS = ["never", "former", "current", f"{MARK}pipe"]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def marked_run(kind, folder):
    study = Project(folder)
    folder.mkdir()
    if kind == "longitudinal":
        _family_study(study)
        study.said = study.ewasmi("run")
        return study
    _cohort(study, kind)
    # It serves until the tests end, since a damaged download is fetched again.
    server = HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    study.set(samples=f"http://127.0.0.1:{server.server_port}/samples.csv?token={MARK}token")
    study.said = study.ewasmi("run")
    return study


def _cohort(study, kind):
    folder = study.folder
    write_demo(folder, "smoking", {"sites": 60, "samples": 200}, seed=1)
    betas = pd.read_csv(folder / "betas.csv.gz", index_col=0).add_prefix(MARK)
    betas.to_csv(folder / "betas.csv.gz")
    name = "samples_complete.csv" if kind == "ewas" else "samples.csv"
    people = pd.read_csv(folder / name, index_col=0).set_axis(betas.columns.rename("id"))
    people["centre"] = np.where(np.arange(200) % 2, "north", "south")
    if kind == "ewas":  # One person is incomplete, and one has an exposure of their own.
        people.iloc[[5, 6], people.columns.get_indexer(["smoking"])] = [[None], [LEVELS[-1]]]
        people["age"] = np.where(np.arange(200) == 5, 61.2345, people["age"])
        study.set(exports=["metal", "ewas_catalog"], bins_per_job=9)
        study.set(variables={"smoking": {"levels": LEVELS}})
    else:
        people.loc[people.dropna().index[6], "centre"] = f"{MARK}island"
        study.set(analysis="simulation", models={"one": "age + sex + smoking"}, auxiliary="centre")
        study.set(mechanisms="observed", methods="complete_case", repeats=2, null_sites=20)
        study.set(variables={"centre": {"levels": ["north", "south", f"{MARK}island"]}})
    people.to_csv(folder / "samples.csv")
    (folder / f"{MARK}list.txt").write_text(f"{people.index[1]}\n")
    study.set(imputations=5, exclude_samples=[people.index[0], f"{MARK}list.txt"])


def _family_study(study):
    made = simulate(np.random.default_rng(1), families=20)
    write_tables(made, study.folder)
    visits, pedigree = (
        pd.read_csv(study.folder / f"{name}.csv", dtype=str) for name in ("visits", "pedigree")
    )
    visits["id"] = MARK + visits["id"]
    for name in ("id", "father", "mother"):
        pedigree[name] = (MARK + pedigree[name]).mask(pedigree[name] == "0")
    one = visits.dropna().groupby("id").size().idxmax()
    visits.loc[visits["id"] == one, "cohort"] = f"{MARK}cohort"
    stranger = visits[visits["id"] == one].assign(id=f"{MARK}stranger", cohort=visits["cohort"].mode()[0])
    pd.concat([visits, stranger, stranger[:1].assign(id=f"{MARK}once")]).to_csv(
        study.folder / "visits.csv", index=False
    )
    pedigree.to_csv(study.folder / "pedigree.csv", index=False)
    study.set(
        analysis="longitudinal", visits="visits.csv", pedigree="pedigree.csv", methods="family", imputations=2
    )


def results_in(folder):
    """The bytes of each result in an output folder, or in an earlier set's."""
    working = ("work", "logs", "bins", "previous")
    names = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {
        str(name): (folder / name).read_bytes()
        for name in names
        if not any(part in working or part.startswith(".") for part in name.parts)
    }
