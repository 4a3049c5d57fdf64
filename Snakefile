# snakemake --configfile CONFIG [--profile profiles/slurm]; or as a module, which docs/cluster.md describes.

from pathlib import Path

from ewasmi.workflow.session import Session

SESSION = Session(workflow, config)
RUN, placed, paths = SESSION.run, SESSION.placed, SESSION.paths
CONFIG = RUN.config
ENVIRONMENT = "../envs/ewasmi.yaml"
# The wildcard `key` gives the folder of the analysis that a job belongs to.
FOLDERS = {
    Path(name).stem.rpartition("-")[2]: folder for folder, name in [*RUN.plans.items(), *RUN.done.items()]
}


wildcard_constraints:
    key="[0-9a-f]{16}",
    first=r"\d+",
    last=r"\d+",


if not SESSION.is_module:
    # Jobs run in the output folder, with or without --directory, so no user's path becomes a file pattern.
    workflow.overwrite_workdir = None

    workdir: CONFIG.output


include: f"rules/{CONFIG.analysis}.smk"
include: "rules/publish.smk"


if RUN.sources:

    include: "rules/cohort.smk"


if not SESSION.is_module:
    workflow.default_target = "all"  # An included file's own choice is dropped.


onstart:
    SESSION.begin()


onsuccess:
    SESSION.succeed()


onerror:
    SESSION.fail()
