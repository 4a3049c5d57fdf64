def await_plan(folder):
    checkpoints.plan.get(plan=Path(RUN.plans[folder]).stem)


def missing_partials(folder):
    """Only what is missing is asked for; the gather finds the rest, and checks that no bin is absent."""
    if not workflow.is_main_process:
        return []
    await_plan(folder)
    return SCHEDULE.missing(folder)


def job_size(wildcards):
    return BY_BINS[wildcards.bins], int(wildcards.last) - int(wildcards.first) + 1


def gather_megabytes(wildcards):
    folder = BY_STAMP[wildcards.stamp]
    return SCHEDULE.megabytes(folder) if Path(RUN.plans[folder]).exists() else plan_megabytes(CONFIG)
