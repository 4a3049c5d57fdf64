"""The `ewasmi` command. Each subcommand imports its own libraries, so that the others start quickly."""

import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import click

from ewasmi import __version__
from ewasmi.config.load import load_config, parse_overrides
from ewasmi.errors import InputError
from ewasmi.workflow.code import workflow_root
from ewasmi.workflow.job import plain_errors
from ewasmi.workflow.run import new_run

_PATH = click.Path(path_type=Path)
_CHECKS = {
    "ewas": "workflow.check",
    "simulation": "workflow.simulation_check",
    "longitudinal": "longitudinal.check",
}
_OWN_PARSING = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_WORDS = click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="CONFIG [--config KEY=VALUE ...]")
_TAKE_A_FILE = ("--profile", "--workflow-profile", "--configfile", "--report")


def _sorted_out(words: tuple[str, ...], others: bool = False) -> tuple[Path, list[str], list[str]]:
    """Return the config's path, the overrides and the other options, from words in any order.

    The overrides are the KEY=VALUE words after `--config`. Other options are refused unless `others` is true.
    """
    if "-h" in words:
        click.echo(click.get_current_context().get_help())
        sys.exit()
    overrides, rest, overriding = [], [], False
    for word in (part for given in words for part in re.split("(?<=^--config)=", given)):
        if word in ("--config", "-C"):
            overriding = True
        elif overriding and re.match(r"\w+=", word):
            overrides.append(word)
        elif overriding and not overrides:
            raise click.UsageError(f"--config takes keys with values, as in `--config seed=2`, not {word!r}.")
        else:
            overriding = False
            rest.append(word)
    for at, word in enumerate(rest):
        # Snakemake's options take any number of values, so the config must be recognised as a file.
        is_file = Path(word).is_file() or word.endswith((".yaml", ".yml"))
        if not word.startswith("-") and (at == 0 or (is_file and rest[at - 1] not in _TAKE_A_FILE)):
            del rest[at]
            if rest and not others:
                raise click.UsageError(
                    f"{rest[0]!r} is not an option here. Give the config, and any --config."
                )
            return Path(word), overrides, rest
    raise click.UsageError("Give the config's file. `ewasmi init` writes one.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """Multiple imputation of missing covariates in epigenome-wide association studies."""
    context.with_resource(plain_errors())


@main.command(context_settings=_OWN_PARSING)
@click.option("--verbose", is_flag=True, help="Show Snakemake's log, in place of the bar.")
@_WORDS
def run(words: tuple[str, ...], verbose: bool) -> None:
    """Run the workflow, or finish a run that failed.

    Other options go to Snakemake, such as --cores 4, --dry-run or --profile slurm-packed.
    """
    from ewasmi.workflow.launcher import launch

    config, overrides, options = _sorted_out(words, others=True)
    planned = new_run(load_config(config, parse_overrides(overrides)))
    sys.exit(launch(planned, config, overrides, options, verbose))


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


@main.command(context_settings=_OWN_PARSING)
@_WORDS
def check(words: tuple[str, ...]) -> None:
    """Validate a config and its inputs, and show what a run would do."""
    from ewasmi.workflow.upkeep import inspect

    config, overrides, _ = _sorted_out(words)
    run = new_run(load_config(config, parse_overrides(overrides)))
    inspect(run)
    if absent := [url for name, url in run.downloads.items() if not (run.config.output / name).exists()]:
        click.echo(
            f"The config is valid. Its inputs are not checked until `ewasmi run` has fetched {absent[0]}"
        )
        return
    click.echo(import_module(f"ewasmi.{_CHECKS[run.config.analysis]}").describe(run.config))


@main.command(context_settings=_OWN_PARSING)
@_WORDS
def status(words: tuple[str, ...]) -> None:
    """Show the bins, or a simulation's repeats, that are done, failed and pending."""
    from ewasmi.workflow.status import describe

    config, given, _ = _sorted_out(words)
    overrides = parse_overrides(given)
    click.echo(describe(new_run(load_config(config, overrides)), overrides))
