from ewasmi.workflow.session import plain_errors


def repeat_files(wildcards):
    checkpoints.simulation_study.get()
    with plain_errors():
        return [name for names in SCHEDULE.files().values() for name in names]
