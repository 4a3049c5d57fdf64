# What an EWAS and a simulation share.

from ewasmi.workflow.sizes import import_megabytes, import_minutes


rule download:
    output:
        placed("work/download-{key}/{name,file-[^/]*}"),
    log:
        placed("logs/download-{key}-{name}.log"),
    localrule: True  # Compute nodes need no network.
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=600,
    params:
        url=lambda wildcards, output: RUN.downloads[output[0].removeprefix(SESSION.root)],
    message:
        "Downloading {wildcards.name}"
    script:
        "../scripts/download.py"


rule prepare:
    input:
        ancient(paths(RUN.downloads)),
    output:
        placed(RUN.store),
    log:
        placed(f"logs/{Path(RUN.store).stem}.log"),
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=lambda wildcards, attempt: attempt * import_megabytes(CONFIG),
        runtime=lambda wildcards, attempt: attempt * import_minutes(CONFIG),
    params:
        config=lambda wildcards: SESSION.settings,
    message:
        "Importing the matrix"
    script:
        "../scripts/prepare.py"


rule disclosure:
    input:
        ancient(paths(RUN.plans.values())),
    output:
        placed(RUN.disclosure),
    log:
        placed(f"logs/{Path(RUN.disclosure).stem}.log"),
    priority: 1  # Every gather waits for it.
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        config=lambda wildcards: SESSION.settings,
    message:
        "Finding the small cells"
    script:
        "../scripts/disclosure.py"
