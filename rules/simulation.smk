from ewasmi.workflow.simulation_schedule import StudySchedule
from ewasmi.workflow.sizes import import_minutes, plan_megabytes

SCHEDULE = StudySchedule(RUN)


include: "simulation_inputs.smk"


rule all:
    input:
        f"work/done-{KEY}",
    message:
        "Finishing"


checkpoint simulation_study:
    input:
        ancient([RUN.store, *RUN.downloads]),
    output:
        SCHEDULE.study,
    log:
        f"logs/study-{KEY}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * plan_megabytes(CONFIG),
        runtime=lambda wildcards, attempt: attempt * 2 * import_minutes(CONFIG),
    params:
        config=lambda wildcards: RUN.settings,
    message:
        "Analysing the complete data"
    script:
        "../scripts/simulation_study.py"


rule simulation_repeats:
    input:
        ancient([RUN.store, SCHEDULE.study]),
    output:
        r"work/repeats-{row,[0-9a-f]+}/{first,\d+}-{last,\d+}.h5",
    log:
        "logs/jobs/repeats-{row}/{first}-{last}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * SCHEDULE.megabytes(),
        runtime=lambda wildcards, attempt: attempt * SCHEDULE.minutes(),
    params:
        config=lambda wildcards: RUN.settings,
    message:
        "Running repeats {wildcards.first} to {wildcards.last} of one method"
    script:
        "../scripts/simulation_repeats.py"


rule simulation_illustration:
    output:
        "work/illustration-{key}.h5",
    log:
        "logs/illustration-{key}.log",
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
        SCHEDULE.study,
        SCHEDULE.illustration,
        repeat_files,
    output:
        f"work/done-{KEY}",
    log:
        f"logs/gather-{KEY}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * plan_megabytes(CONFIG),
        runtime=lambda wildcards, attempt: attempt * 60,
    params:
        config=lambda wildcards: RUN.settings,
    message:
        "Summarising and reporting"
    script:
        "../scripts/simulation_gather.py"
