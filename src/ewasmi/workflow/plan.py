"""The job that plans one analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ewasmi.downstream.outputs import check_output_inputs
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.cost import forecast
from ewasmi.ewas.exclusions import tested_rows
from ewasmi.ewas.planning import make_plan
from ewasmi.io.plans import write_plan
from ewasmi.io.sites import open_store
from ewasmi.workflow.folder import withdrawn
from ewasmi.workflow.inputs import sample_tables
from ewasmi.workflow.run import EwasRun


def plan(settings: Mapping[str, Any], folder: str, path: Path) -> None:
    run = EwasRun.of(settings)
    run.confirm(path, run.plans[folder])
    config, analysis = run.config, run.analyses[folder]
    with open_store(Path(run.store)) as store:
        check_output_inputs(config, store.sites)
        cohort = assemble(sample_tables(config), store.samples, config.sample_id, analysis)
        rows = tested_rows(store.sites, store.input_row, analysis)
        context = dict(vars(make_plan(cohort, store.read, rows, analysis)))
    run.confirm(path, EwasRun(config).plans[folder])
    expected, made = forecast(cohort, analysis, len(rows)), context.pop("plan")
    # The inputs have proved sound, so earlier results must no longer pass for theirs.
    with withdrawn(Path(run.done[folder])):
        write_plan(
            path,
            made,
            context,
            depends_on=[run.store, store.checksum, run.code, np.__version__],
            code=run.code,
            bins=made.bins,
            sites=len(store.sites),
            terms=len(expected.terms),
            seconds=expected.seconds,
        )
