"""The `ewasmi` command. Each part imports what it needs, so that none waits for the others' libraries."""

import shlex
from importlib import import_module
from pathlib import Path

import click

from ewasmi import __version__
from ewasmi.config.load import load_config, read_keys
from ewasmi.errors import InputError
from ewasmi.workflow.folder import inspect
from ewasmi.workflow.launcher import launch, workflow_root
from ewasmi.workflow.session import new_run, plain_errors

_PATH = click.Path(path_type=Path)
_CHECKS = {
    "ewas": "workflow.check",
    "simulation": "workflow.simulation_check",
    "longitudinal": "longitudinal.check",
}


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """Multiple imputation of missing covariates in epigenome-wide association studies."""
    context.with_resource(plain_errors())


@main.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("config", type=_PATH)
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def run(config: Path, options: tuple[str, ...]) -> None:
    """Run the workflow, or finish a run that failed.

    OPTIONS go to Snakemake, such as --cores 4, --dry-run or --profile slurm-packed.
    """
    read_keys(config)  # Snakemake reads it too, and would not say which line is at fault.
    launch(config, options)


@main.command()
@click.argument("folder", type=_PATH)
@click.option("--example", type=click.Choice(["smoking", "aries", "longitudinal"]), default="smoking")
@click.option("--sites", type=click.IntRange(1, 5_000_000), help="2,000 by default.")
@click.option(
    "--samples", type=click.IntRange(30, 50_000), help="464 for smoking and 974 for aries by default."
)
@click.option("--seed", type=click.IntRange(0), default=1)
def demo(folder: Path, example: str, seed: int, **sizes: int | None) -> None:
    """Write a generated cohort and FOLDER/config.yaml."""
    from ewasmi.demo import write_demo

    config = write_demo(folder, example, {name: size for name, size in sizes.items() if size}, seed)
    click.echo(f"Wrote {config}. Next: ewasmi run {shlex.quote(str(config))}")


@main.command()
@click.argument("config", type=_PATH, default="config.yaml")
def init(config: Path) -> None:
    """Write a commented config to start from (config.yaml by default)."""
    config = config / "config.yaml" if config.is_dir() else config
    if config.exists():
        raise InputError(f"{config} exists. Give another name, as in `ewasmi init other.yaml`.")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_bytes((workflow_root() / "config/template.yaml").read_bytes())
    click.echo(f"Wrote {config}. Edit it, and then: ewasmi check {shlex.quote(str(config))}")


@main.command()
@click.argument("config", type=_PATH)
def check(config: Path) -> None:
    """Validate a config and its inputs, and show what a run would do."""
    run = new_run(load_config(config))
    inspect(run.config.output, run.file_names())
    if absent := [url for name, url in run.downloads.items() if not (run.config.output / name).exists()]:
        click.echo(
            f"The config is valid. Its inputs are not checked until `ewasmi run` has fetched {absent[0]}"
        )
        return
    click.echo(import_module(f"ewasmi.{_CHECKS[run.config.analysis]}").describe(run.config))


@main.command()
@click.argument("config", type=_PATH)
def status(config: Path) -> None:
    """Show the bins, or a simulation's repeats, that are done, failed and pending."""
    from ewasmi.workflow.status import describe

    click.echo(describe(new_run(load_config(config))))
