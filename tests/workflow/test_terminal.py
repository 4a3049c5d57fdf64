"""What the commands take and say."""

import json
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import pytest
from commands import EWASMI, ROOT, shell
from marked import results_in


def test_a_terminal_gets_a_bar_and_the_log_goes_to_a_file(finished):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [*EWASMI, "run", "--cores", "1", "--config", "title=2024-13-45", "alpha=0.5", finished.config]
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    assert process.returncode == 0
    assert b"\rPooling and reporting" in screen
    assert screen.count(b"\n") <= 6
    record = json.loads((finished.output / "run.json").read_text())
    assert f"{record['lambda']:.3f}".encode() in screen
    assert (record["config"]["title"], record["config"]["alpha"]) == ("2024-13-45", 0.5)
    assert "Provided cores: 1" in max(finished.output.glob("logs/*snakemake.log")).read_text()

    status = finished.ewasmi("status")
    assert "those of other settings" in status
    assert "--config title=2024-13-45 alpha=0.5" in status
    assert "up to date" in finished.ewasmi("status", "--config", "title=2024-13-45", "alpha=0.5")


def test_a_copied_project_is_up_to_date(finished):
    assert "The results are up to date" in finished.ewasmi("status")


def test_the_users_profile_wins(finished, tmp_path):
    (tmp_path / "config.yaml").write_text("cores: 17\n")
    next(finished.output.glob("work/published-*")).unlink()
    assert "Provided cores: 17" in finished.ewasmi("run", "--verbose", f"--profile={tmp_path}")


def test_check_gives_shared_facts_once(fresh):
    models = {"crude": "smoking", "adjusted": "age + sex + smoking", "cells": "age + nk + smoking"}
    (fresh.folder / "sites.txt").write_text("cg00000001\ncg00000002\ncg99999999\n")
    fresh.set(models=models, strata={"sex": ["female", "male"]}, bin_size=None, exclude_sites=["sites.txt"])
    said = fresh.ewasmi("check", "--config", "outliers=iqr", "scale=m_value")
    assert len(said.splitlines()) <= 40
    assert said.count("Regression: least_squares; methylation as M-values; outliers set missing") == 1
    assert said.count("exclude_sites: 2 of 3 ids matched") == 1


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("manifest: ~unknown-user/m.csv", "no home folder"),
        ("title: " + "[" * 2000, "nested over 30 deep"),
        ("models: {notes: smoking}", "'notes', which ewasmi did not make"),
    ],
    ids=["home", "brackets", "file"],
)
def test_mistakes_end_in_one_line(fresh, line, phrase):
    fresh.output.mkdir()
    (fresh.output / "notes").write_text("mine")
    fresh.config.write_text(f"{fresh.config.read_text()}{line}\n")
    [said] = fresh.ewasmi("run", ok=False).splitlines()
    assert phrase in said


def test_snakemake_does_not_read_the_config(finished):
    finished.config.write_text(f"{finished.config.read_text()}title: =\n")
    assert "gather" in finished.ewasmi("run", "--dry-run")


def test_the_workflow_is_a_module_of_another(finished, clean):
    (finished.folder / "Snakefile").write_text(f"""
module ewasmi:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {{"config_file": "config.yaml", "overrides": ["seed=" + str(config["seed"])]}}

use rule * from ewasmi as ewasmi_*

rule mine:
    input: rules.ewasmi_publish.output
    output: "copy.tsv"
    default_target: True
    shell: "cp results/significant.tsv {{output}}"
""")
    shell(sys.executable, "-m", "snakemake", "--cores", "2", "--config", "seed=2", cwd=finished.folder)
    assert (finished.folder / "copy.tsv").read_bytes() == (finished.output / "significant.tsv").read_bytes()
    assert finished.table_bytes() != clean.table_bytes()
    assert [results_in(place) for place in finished.output.glob("previous/*")] == [results_in(clean.output)]
