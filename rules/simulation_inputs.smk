from ewasmi.workflow.job import plain_errors


def repeat_files(wildcards):
    folder = FOLDERS[wildcards.key]
    checkpoints.simulation_study.get(key=Path(RUN.plans[folder]).stem.removeprefix("study-"))
    with plain_errors():
        return paths(*SCHEDULES[folder].files().values())
