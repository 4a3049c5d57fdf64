import re

from ewasmi.workflow.schedule import Schedule
from ewasmi.workflow.sizes import import_minutes, plan_megabytes

SCHEDULE = Schedule(RUN, workflow.resource_settings.overwrite_scatter)
BY_BINS = {str(Path(folder, "bins")): folder for folder in RUN.plans}


include: "ewas_inputs.smk"


rule all:
    input:
        paths(RUN.published, RUN.done.values()),
        [lambda wildcards, folder=folder: missing_partials(folder) for folder in RUN.plans],
    message:
        "Finishing"


checkpoint plan:
    input:
        ancient(paths(RUN.store, RUN.downloads)),
    output:
        placed("work/plan-{key}.h5"),
    log:
        placed("logs/plan-{key}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * plan_megabytes(RUN),
        runtime=lambda wildcards, attempt: attempt * 2 * import_minutes(CONFIG),
    params:
        config=lambda wildcards: SESSION.settings,
        folder=lambda wildcards: FOLDERS[wildcards.key],
    message:
        "Planning the bins {params.folder}"
    script:
        "../scripts/plan.py"


rule bins:
    input:
        store=ancient(placed(RUN.store)),
        plan=lambda wildcards: ancient(placed(RUN.plans[BY_BINS[wildcards.bins]])),
    output:
        placed("{bins}/{key}-{first}-{last}.h5"),
    log:
        placed("logs/jobs/{bins}/{key}-{first}-{last}.log"),
    wildcard_constraints:
        bins="|".join(map(re.escape, BY_BINS)),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * SCHEDULE.megabytes(*job_size(wildcards)),
        runtime=lambda wildcards, attempt: attempt * SCHEDULE.minutes(*job_size(wildcards)),
    message:
        "Analysing {wildcards.bins} {wildcards.first} to {wildcards.last}"
    script:
        "../scripts/bins.py"


rule gather:
    input:
        ancient(paths(RUN.store, RUN.downloads, RUN.disclosure)),
        lambda wildcards: placed(RUN.plans[FOLDERS[wildcards.key]]),
        lambda wildcards: missing_partials(FOLDERS[wildcards.key]),
    output:
        placed("work/done-{key}.tar"),
    log:
        placed("logs/done-{key}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * gather_megabytes(wildcards),
        runtime=lambda wildcards, attempt: attempt * 2 * import_minutes(CONFIG),
    params:
        config=lambda wildcards: SESSION.settings,
        folder=lambda wildcards: FOLDERS[wildcards.key],
    message:
        "Pooling and reporting {params.folder}"
    script:
        "../scripts/gather.py"
