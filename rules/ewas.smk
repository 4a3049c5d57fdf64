import re

from ewasmi.workflow.schedule import Schedule
from ewasmi.workflow.sizes import import_minutes, plan_megabytes

SCHEDULE = Schedule(RUN, workflow.resource_settings.overwrite_scatter)
# Each wildcard gives the folder of the analysis that a job belongs to.
BY_PLAN = {Path(plan).stem: folder for folder, plan in RUN.plans.items()}
BY_STAMP = {Path(stamp).name: folder for folder, stamp in RUN.done.items()}
BY_BINS = {str(Path(folder, "bins")): folder for folder in RUN.plans}


include: "ewas_inputs.smk"


wildcard_constraints:
    plan="|".join(BY_PLAN),
    stamp="|".join(BY_STAMP),
    bins="|".join(map(re.escape, BY_BINS)),
    fingerprint="[0-9a-f]{16}",
    first=r"\d+",
    last=r"\d+",


rule all:
    input:
        list(RUN.stamps),
        [lambda wildcards, folder=folder: missing_partials(folder) for folder in RUN.plans],
    message:
        "Finishing"


checkpoint plan:
    input:
        ancient([RUN.store, *RUN.downloads]),
    output:
        "work/{plan}.h5",
    log:
        "logs/{plan}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * plan_megabytes(CONFIG),
        runtime=lambda wildcards, attempt: attempt * 2 * import_minutes(CONFIG),
    params:
        config=lambda wildcards: RUN.settings,
        folder=lambda wildcards: BY_PLAN[wildcards.plan],
    message:
        "Planning the bins {params.folder}"
    script:
        "../scripts/plan.py"


rule bins:
    input:
        store=ancient(RUN.store),
        plan=lambda wildcards: ancient(RUN.plans[BY_BINS[wildcards.bins]]),
    output:
        "{bins}/{fingerprint}-{first}-{last}.h5",
    log:
        "logs/jobs/{bins}/{fingerprint}-{first}-{last}.log",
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
        ancient([RUN.store, *RUN.downloads]),
        lambda wildcards: RUN.plans[BY_STAMP[wildcards.stamp]],
        lambda wildcards: missing_partials(BY_STAMP[wildcards.stamp]),
    output:
        "work/{stamp}",
    log:
        "logs/{stamp}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * gather_megabytes(wildcards),
        runtime=lambda wildcards, attempt: attempt * 2 * import_minutes(CONFIG),
    params:
        config=lambda wildcards: RUN.settings,
        folder=lambda wildcards: BY_STAMP[wildcards.stamp],
    message:
        "Pooling and reporting {params.folder}"
    script:
        "../scripts/gather.py"
