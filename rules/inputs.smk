from ewasmi.workflow.sizes import import_megabytes, import_minutes


rule download:
    output:
        "work/download-{key}/{name}",
    log:
        "logs/download-{key}-{name}.log",
    localrule: True  # Compute nodes need no network.
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=600,
    params:
        url=lambda wildcards, output: RUN.downloads[output[0]],
    message:
        "Downloading {params.url}"
    script:
        "../scripts/download.py"


rule prepare:
    input:
        ancient(list(RUN.downloads)),
    output:
        RUN.store,
    log:
        f"logs/{Path(RUN.store).stem}.log",
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=lambda wildcards, attempt: attempt * import_megabytes(CONFIG),
        runtime=lambda wildcards, attempt: attempt * import_minutes(CONFIG),
    params:
        config=lambda wildcards: RUN.settings,
    message:
        "Importing the matrix"
    script:
        "../scripts/prepare.py"
