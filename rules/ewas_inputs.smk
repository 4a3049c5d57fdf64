from ewasmi.workflow.job import plain_errors


def missing_partials(folder):
    """Only what is missing is asked for; the gather finds the rest, and checks that no bin is absent."""
    if not workflow.is_main_process:
        return []
    checkpoints.plan.get(key=Path(RUN.plans[folder]).stem.removeprefix("plan-"))
    with plain_errors():
        return paths(SCHEDULE.missing(folder))


def job_size(wildcards):
    return BY_BINS[wildcards.bins], int(wildcards.last) - int(wildcards.first) + 1


def gather_megabytes(wildcards):
    folder = FOLDERS[wildcards.key]
    return SCHEDULE.megabytes(folder) if (RUN.output / RUN.plans[folder]).exists() else plan_megabytes(RUN)
