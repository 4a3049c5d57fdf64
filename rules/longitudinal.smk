# Every imputation of a method's visits is held at once; a compressed table counts eightfold.
VISITS_MB = CONFIG.visits.stat().st_size / 1e6 * (8 if CONFIG.visits.suffix == ".gz" else 1)
MEMORY_MB = round(2000 + min(15 * VISITS_MB * CONFIG.imputations, 14000))


rule all:
    input:
        f"work/done-{KEY}",
    message:
        "Finishing"


rule longitudinal_method:
    output:
        directory(f"work/{{method}}-{KEY}"),
    log:
        "logs/{method}.log",
    wildcard_constraints:
        method="|".join(CONFIG.compared()),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * MEMORY_MB,
        runtime=lambda wildcards, attempt: attempt * (60 + 2 * CONFIG.imputations),
    params:
        config=CONFIG.model_dump(mode="json"),
    message:
        "Running the method {wildcards.method}"
    script:
        "../scripts/longitudinal_method.py"


rule longitudinal_gather:
    input:
        expand(f"work/{{method}}-{KEY}", method=CONFIG.compared()),
    output:
        f"work/done-{KEY}",
    log:
        "logs/gather.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: attempt * MEMORY_MB,
        runtime=lambda wildcards, attempt: attempt * 60,
    params:
        config=CONFIG.model_dump(mode="json"),
    message:
        "Pooling and reporting"
    script:
        "../scripts/longitudinal_gather.py"
