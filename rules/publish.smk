rule publish:
    input:
        paths(RUN.done.values()),
        ancient(paths(RUN.plans.values())),
    output:
        placed(RUN.published),
    log:
        placed(f"logs/{Path(RUN.published).name}.log"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=60,
    params:
        config=lambda wildcards: SESSION.settings,
    message:
        "Publishing the results"
    script:
        "../scripts/publish.py"
