"""The job that plans one analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ewasmi.downstream.outputs import check_output_inputs
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.cost import forecast
from ewasmi.ewas.exclusions import match_sample_lists, tested_rows
from ewasmi.ewas.planning import make_plan
from ewasmi.io.plans import write_plan
from ewasmi.io.sites import open_store
from ewasmi.stats.moments import blank
from ewasmi.workflow.inputs import sample_tables
from ewasmi.workflow.run import EwasRun

_SITES_SEEN = 100
"""The forecast of the bins' time looks at this many sites."""


def plan(settings: Mapping[str, Any], folder: str, path: Path) -> None:
    """Plan the analysis in `folder`, and write the plan to `path` with a forecast of its bins' time."""
    with EwasRun.making(settings, path) as (run, temporary), open_store(run.output / run.store) as store:
        config, part = run.config, run.parts[folder]
        check_output_inputs(part.outputs, store.sites)
        tables = sample_tables(config)
        match_sample_lists(tables, store.samples, config.sample_id, part.analysis)
        cohort = assemble(tables, store.samples, config.sample_id, part.analysis)
        rows = tested_rows(store.sites, part.analysis)
        planned = make_plan(cohort, store.read, rows, part.analysis)
        first_values = store.read(rows[:_SITES_SEEN])[:, cohort.columns]
        expected = forecast(cohort, part.analysis, len(rows), first_values)
        write_plan(
            temporary,
            planned,
            depends_on=[run.store, store.checksum, run.code, np.__version__],
            code=run.code,
            bins=planned.plan.bins,
            sites=len(store.sites),
            site_bytes=sum(blank(1, one.contrasts).nbytes for one in planned.plans),
            estimates=len(planned.plan.contrasts),
            seconds=expected.bin_seconds,
        )
