# Every imputation of a method's visits is held at once; a compressed table counts eightfold.
VISITS_MB = CONFIG.visits.stat().st_size / 1e6 * (8 if CONFIG.visits.suffix == ".gz" else 1)
MEMORY_MB = round(2000 + min(15 * VISITS_MB * CONFIG.imputations, 14000))


rule all:
    input:
        placed(RUN.published),
    message:
        "Finishing"


rule longitudinal_method:
    output:
        placed("work/method-{key}.tar"),
    log:
        placed("logs/method-{key}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * MEMORY_MB,
        runtime=lambda wildcards, attempt: attempt * (60 + 2 * CONFIG.imputations),
    params:
        config=lambda wildcards: SESSION.settings,
        method=lambda wildcards: FOLDERS[wildcards.key],
    message:
        "Running the method {params.method}"
    script:
        "../scripts/longitudinal_method.py"


rule longitudinal_gather:
    input:
        paths(RUN.plans.values()),
    output:
        placed("work/done-{key}.tar"),
    log:
        placed("logs/done-{key}.log"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * MEMORY_MB,
        runtime=lambda wildcards, attempt: attempt * 60,
    params:
        config=lambda wildcards: SESSION.settings,
    message:
        "Pooling and reporting"
    script:
        "../scripts/longitudinal_gather.py"
