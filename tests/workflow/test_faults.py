"""No fault loses a result or changes a number, in any kind of analysis."""

import json
import os
import random
import re
import shutil
import subprocess
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import EWASMI, Project
from marked import KINDS, results_in

from ewasmi.config.load import load_config
from ewasmi.errors import DamagedFileError, InputError
from ewasmi.io.partials import read_partial
from ewasmi.io.sites import open_store
from ewasmi.workflow import folder, longitudinal, upkeep
from ewasmi.workflow.ledger import LEDGER
from ewasmi.workflow.run import new_run

STAGES = {
    "ewas": ["download", "prepare", "plan", "bins", "disclosure", "gather", "publish"],
    "simulation": ["simulation_study", "simulation_repeats", "simulation_gather", "publish"],
    "longitudinal": ["longitudinal_method", "longitudinal_gather", "publish"],
}
"""A simulation's other stages are those of an EWAS."""
FAULTS = {
    "kill": "os.killpg(0, signal.SIGKILL)",
    "interrupt": "os.killpg(0, signal.SIGINT); time.sleep(60)",
    "full disk": "raise OSError(errno.ENOSPC, 'No space left on device')",
}
HOOK = """\
import errno, os, signal, sys, time

def strike(event, arguments):
    # As the job renames its first file, or in publishing its third.
    if event == "os.rename" and not (renames.append(1) or len(renames) != {rename}):
        open({struck!r}, "w").close()
        {fault}

if sys.argv[0].endswith(".{stage}.py"):
    renames = []
    sys.addaudithook(strike)
"""


def copy_of(study, tmp_path):
    return Project(shutil.copytree(study.folder, tmp_path / "study"))


def numbers(output):
    """The tables of results, but for a simulation's timings."""
    names = [name for name in results_in(output) if ".tsv" in name]
    tables = {name: pd.read_csv(output / name, sep="\t", dtype=str) for name in names}
    return {name: table.filter(regex="^(?!seconds|relative_time)").to_csv() for name, table in tables.items()}


def damage(path, rng):
    content = bytearray(path.read_bytes())
    at = rng.choice([at for at, byte in enumerate(content) if byte])
    match rng.choice(["zero", "flip", "cut", "empty"]):
        case "zero":
            content[at : at + 512] = bytes(len(content[at : at + 512]))
        case "flip":
            content[at] ^= 1 << rng.randrange(8)
        case "cut":
            del content[at:]
        case "empty":
            content.clear()
    path.write_bytes(content)


def working_files(output):
    return sorted(path for path in output.glob("[wb]*/**/*") if path.is_file() and path.stat().st_size)


@pytest.mark.parametrize("kind", KINDS)
def test_each_stage_is_struck_in_turn(marked, kind, tmp_path):
    clean, rng = marked(kind), random.Random(kind)
    study, earlier = copy_of(clean, tmp_path).set(title="Again"), results_in(clean.output)
    for path in working_files(study.output):
        if kind != "simulation" or not re.search("/(store|download)-", str(path)):
            path.unlink()
    faults = rng.sample(list(FAULTS), 3) * 3
    for stage, fault in zip(STAGES[kind], faults, strict=False):
        fault, struck = "kill" if stage == "publish" else fault, tmp_path / stage
        rename = 3 if stage == "publish" else 1
        (tmp_path / "sitecustomize.py").write_text(
            HOOK.format(stage=stage, fault=FAULTS[fault], struck=str(struck), rename=rename)
        )
        done = subprocess.run(
            [*EWASMI, "run", study.config],
            env=os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=300,
        )
        assert done.returncode, (stage, fault)
        assert struck.exists(), done.stderr
        assert "Traceback" not in done.stderr
        assert ("The disk is full" in done.stderr) == (fault == "full disk")
        assert results_in(study.output).items() <= earlier.items()
    study.ewasmi("run")
    assert numbers(study.output) == numbers(clean.output)
    assert (
        b"Again"
        in next(study.output.glob("*report.html" if kind != "simulation" else "one/*.html")).read_bytes()
    )
    assert [results_in(place) for place in study.output.glob("previous/*")] == [earlier]
    assert not list(study.output.rglob(".ewasmi-tmp-*"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_file_is_damaged_at_once(marked, kind, tmp_path):
    clean, rng = marked(kind), random.Random(kind)
    study = copy_of(clean, tmp_path)
    for path in [*working_files(study.output), *(study.output / name for name in results_in(study.output))]:
        if path.name != ".ewasmi-ledger":
            damage(path, rng)
    (study.output / LEDGER).write_text("")
    altered = results_in(study.output)
    assert "missing or altered" in study.ewasmi("status")
    study.ewasmi("run")
    assert numbers(study.output) == numbers(clean.output)
    assert [results_in(place) for place in study.output.glob("previous/*")] == [altered]


@pytest.mark.parametrize("kind", KINDS)
def test_damage_to_any_one_working_file_is_found(marked, kind, tmp_path):
    study, rng = copy_of(marked(kind), tmp_path), random.Random(1)
    config = load_config(study.config)
    paths = [path for path in working_files(study.output) if path.suffix in (".h5", ".tar", ".csv")]
    assert len(paths) >= 2
    for path in paths:
        sound = path.read_bytes()
        for _ in range(40 if "store" in path.name else 4):
            damage(path, rng)
            if path.parent.name == "bins":
                with pytest.raises(DamagedFileError):
                    read_partial(path)
            else:
                upkeep.discard_damaged(new_run(config))
                assert not path.exists()
                assert all(other.exists() for other in paths if other != path)
            path.write_bytes(sound)


def test_a_job_refuses_zeros_in_the_store(finished):
    [path] = finished.output.glob("work/store-*")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 8] = bytes(8)
    path.write_bytes(content)
    with open_store(path) as store, pytest.raises(DamagedFileError, match="values have changed"):
        store.read(np.arange(len(store.sites)))


class Killed(BaseException):
    pass


def publish(output, key, tmp_path):
    files = {name: f"{name} of {key}".encode() for name in ("table", "private/ids", f"{key}/report")}
    shutil.rmtree(fresh := tmp_path / "fresh", ignore_errors=True)
    for name, content in files.items():
        (fresh / name).parent.mkdir(parents=True, exist_ok=True)
        (fresh / name).write_bytes(content)
    folder.adopt(output, files)
    folder.begin(output, files, {"key": key}).close()
    with folder.publishing(output, key, fresh):
        return files


@pytest.mark.parametrize("next_key", ["b", "c", "d"])
def test_publishing_is_killed_at_each_of_its_steps(tmp_path, monkeypatch, next_key):
    def failing(real, calls, last):
        def call(*arguments):
            if next(calls) >= last:
                raise Killed
            return real(*arguments)

        return call

    for step in count():
        output = tmp_path / str(step)
        first, second = (publish(output, key, tmp_path) for key in "ab")
        with monkeypatch.context() as patch:
            calls = count()
            for name in ("rename", "replace"):
                patch.setattr(os, name, failing(getattr(os, name), calls, step))
            try:
                publish(output, "c", tmp_path)
                break
            except Killed:
                assert len({content[-1] for content in results_in(output).values()}) <= 1
        assert publish(output, next_key, tmp_path) == results_in(output)
        whole = [results_in(place) for place in output.glob("previous/*") if "incomplete" not in place.name]
        assert first in whole
        assert second in [*whole, results_in(output)]
        assert all(len(files) == 3 for files in whole)
    assert step > 10


def test_a_longitudinal_input_that_is_edited_during_a_job(marked, tmp_path, monkeypatch):
    study = copy_of(marked("longitudinal"), tmp_path)
    run, load = new_run(load_config(study.config)), longitudinal.load
    (path := study.output / run.plans["family"]).unlink()

    def edit_and_load(*arguments):
        pd.read_csv(run.config.visits)[:-1].to_csv(run.config.visits, index=False)
        return load(*arguments)

    monkeypatch.setattr(longitudinal, "load", edit_and_load)
    with pytest.raises(InputError, match="changed during the run"):
        longitudinal.run_method(run.settings, "family", path)
    assert not path.exists()
    with pytest.raises(InputError, match="changed during the run"):
        longitudinal.gather(run.settings, study.output / run.done[""])


def test_a_folder_of_the_first_version_is_taken_up(finished, clean):
    """It has the ledger, the stamp and the earlier results that version 0.1.0 wrote, and a user's files."""
    output, stamp = finished.output, "work/done-0123456789abcdef"
    for name in [*results_in(output), "work/.ewasmi-ledger"]:
        (output / name).unlink()
    latest = dict.fromkeys(("results.tsv.gz", "run.json", "crude/report.html"), b"latest")
    older = {"results.tsv.gz": b"older"}
    mine = [
        "logs/jobs/mine.log",
        "logs/notes-0123456789abcdef.log",
        "work/fit-0123456789abcdef.h5",
        "bins/mine",
    ]
    files = latest | {f"work/previous/{name}": content for name, content in older.items()}
    for name, content in (files | dict.fromkeys([stamp, *mine], b"")).items():
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (output / name).write_bytes(content)
    ledger = {"version": 1, "files": [*latest, "../config.yaml"], "stamps": {stamp: list(latest)}}
    (output / LEDGER).write_text(json.dumps(ledger))
    finished.ewasmi("run")
    assert finished.table_bytes() == clean.table_bytes()
    assert sorted((results_in(place) for place in output.glob("previous/private/*")), key=len) == [
        older,
        latest,
    ]
    assert all(Path(output, name).exists() for name in [*mine, "../config.yaml"])
    assert not any(Path(output, name).exists() for name in ("crude", stamp))


def test_results_outlive_both_copies_of_the_ledger(tmp_path):
    output = tmp_path / "output"
    files = publish(output, "a", tmp_path)
    for name in (LEDGER, "work/.ewasmi-ledger"):
        (output / name).write_text("[]")
    publish(output, "a", tmp_path)
    assert [results_in(place) for place in output.glob("previous/private/*")] == [files]


def test_a_run_does_not_move_its_own_input(finished):
    said = finished.set(published_hits="results/significant.tsv").ewasmi("run", ok=False)
    assert "published_hits: " in said
    assert "Copy it out" in said
    assert (finished.output / "significant.tsv").exists()
