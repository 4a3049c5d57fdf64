from ewasmi.workflow.simulation_schedule import StudySchedule
from ewasmi.workflow.sizes import import_minutes, plan_megabytes

SCHEDULES = {folder: StudySchedule(RUN, folder) for folder in RUN.studies}
BY_ROW = {key: folder for folder, rows in RUN.rows.items() for key in rows}


include: "simulation_inputs.smk"


rule all:
    input:
        placed(RUN.published),
    message:
        "Finishing"


checkpoint simulation_study:
    input:
        ancient(paths(RUN.store, RUN.downloads)),
    output:
        placed("work/study-{key}.h5"),
    log:
        placed("logs/study-{key}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * plan_megabytes(RUN),
        runtime=lambda wildcards, attempt: attempt * 2 * import_minutes(CONFIG),
    params:
        config=lambda wildcards: SESSION.settings,
        folder=lambda wildcards: FOLDERS[wildcards.key],
    message:
        "Analysing the complete data {params.folder}"
    script:
        "../scripts/simulation_study.py"


rule simulation_repeats:
    input:
        lambda wildcards: ancient(paths(RUN.store, RUN.plans[BY_ROW[wildcards.key]])),
    output:
        placed("work/repeats-{key}/{first}-{last}.h5"),
    log:
        placed("logs/jobs/repeats-{key}/{first}-{last}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * SCHEDULES[BY_ROW[wildcards.key]].megabytes(),
        runtime=lambda wildcards, attempt: attempt * SCHEDULES[BY_ROW[wildcards.key]].minutes(),
    params:
        config=lambda wildcards: SESSION.settings,
        folder=lambda wildcards: BY_ROW[wildcards.key],
    message:
        "Running repeats {wildcards.first} to {wildcards.last} of one method"
    script:
        "../scripts/simulation_repeats.py"


rule simulation_illustration:
    output:
        placed("work/illustration-{key}.h5"),
    log:
        placed("logs/illustration-{key}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=lambda wildcards, attempt: attempt * (10 + CONFIG.illustration_repeats // 100),
    params:
        seed=CONFIG.seed,
        repeats=CONFIG.illustration_repeats,
    message:
        "Running the paper's illustration"
    script:
        "../scripts/simulation_illustration.py"


rule simulation_gather:
    input:
        ancient(paths(RUN.downloads, RUN.disclosure, RUN.illustration)),
        lambda wildcards: placed(RUN.plans[FOLDERS[wildcards.key]]),
        repeat_files,
    output:
        placed("work/done-{key}.tar"),
    log:
        placed("logs/done-{key}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * plan_megabytes(RUN),
        runtime=lambda wildcards, attempt: attempt * 60,
    params:
        config=lambda wildcards: SESSION.settings,
        folder=lambda wildcards: FOLDERS[wildcards.key],
    message:
        "Summarising and reporting {params.folder}"
    script:
        "../scripts/simulation_gather.py"
