# snakemake --configfile CONFIG [--profile profiles/slurm]

from pathlib import Path

from ewasmi.workflow.session import Session

SESSION = Session(workflow.overwrite_configfiles, workflow.config_settings.config, workflow.is_main_process)
RUN = SESSION.run
CONFIG = RUN.config
KEY = RUN.whole_key
ENVIRONMENT = str(Path(workflow.basedir, "envs/ewasmi.yaml"))

# Jobs run in the output folder, with or without --directory, so no user's path becomes a file pattern.
workflow.overwrite_workdir = None


workdir: CONFIG.output


if RUN.sources:

    include: "rules/inputs.smk"


include: f"rules/{CONFIG.analysis}.smk"


workflow.default_target = "all"  # An included file's own choice is dropped.


onstart:
    SESSION.begin()


onsuccess:
    SESSION.succeed()


onerror:
    SESSION.fail()
