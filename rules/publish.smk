rule publish:
    input:
        paths(RUN.done.values()),
        ancient(paths(RUN.plans.values())),
    output:
        ROOT + RUN.published,
    log:
        f"{ROOT}logs/{Path(RUN.published).name}.log",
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
