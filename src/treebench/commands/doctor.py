"""`treebench doctor`: prove that the neural models work on this machine, or in a Slurm job."""

import argparse
import logging
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from tabulate import tabulate

from treebench.commands.shared.options import add_config_dir
from treebench.config import RunConfig, compose
from treebench.config.models import shipped_class, shipped_models
from treebench.config.overrides import key_of, last_value, search_path
from treebench.doctor.cluster_check import Finding, check_cluster
from treebench.jobs.launching import is_for_hydra
from treebench.support.errors import TreebenchError

if TYPE_CHECKING:
    from treebench.doctor.speed import Speed


def main(arguments: list[str]) -> int:
    given = _options().parse_intermixed_args(arguments)
    # Only now, so that --help does not wait for torch.
    from treebench.doctor.examination import examine
    from treebench.doctor.speed import Speed

    for_hydra = [each for each in given.overrides if is_for_hydra(each)]
    if for_hydra and not given.slurm:
        raise TreebenchError(f"{for_hydra[0]} applies only with --slurm")
    overrides = [each for each in given.overrides if each not in for_hydra]
    is_text_made_up = not any(each.lstrip("+").startswith("data") for each in overrides)
    if is_text_made_up:
        overrides.insert(0, "setting=len40_nopunct")
    configs = _configs([*overrides, *search_path(given.config_dir)], given.small)

    work = partial(examine, [config.values for config in configs], is_text_made_up)
    findings: list[Finding] = []
    if given.slurm:
        if not is_text_made_up:
            configs[0].corpus()  # A compute node may be unable to download it.
        gpu = configs[0].general.device != "cpu"
        cluster = check_cluster(work, given.overrides, gpu=gpu, config_dir=given.config_dir)
        result, findings = cluster.result, cluster.findings
    else:
        with _without_the_trainers_log():
            result = work()
    findings += [Finding(**each) for each in result["findings"]] if result else []
    print("\n".join(map(_line, findings)))
    if result and result["speeds"]:
        print(f"\nTraining in {configs[0].trainer.precision} on {result['text']}:\n")
        print(_table([Speed(**each) for each in result["speeds"]]))
    if failed := [finding.name for finding in findings if not finding.passed]:
        raise TreebenchError(f"{len(failed)} of {len(findings)} checks failed: {', '.join(failed)}")
    print(f"\nAll {len(findings)} checks passed.")
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench doctor",
        description="Train each neural model for a few steps, check its gradient, save, load and "
        "parse, and estimate the time and memory of a full run.",
        epilog="example: treebench doctor --slurm hydra.launcher.partition=gpu model=prpn,cpcfg",
    )
    options.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="keys of treebench run, such as device=, data= or trainer.precision=; "
        "model= may name several",
    )
    options.add_argument(
        "--slurm", action="store_true", help="do it in a job, and check requeueing and locks"
    )
    options.add_argument(
        "--small", action="store_true", help="shrink the models: quicker, but no guide to speed"
    )
    add_config_dir(options)
    return options


def _configs(overrides: Sequence[str], is_small: bool) -> list[RunConfig]:
    """A config for each model that `model=` names, or else for each neural model of ours."""
    from treebench.doctor.examination import shrunk
    from treebench.parsers.shared.neural.parser import NeuralParser

    others = [each for each in overrides if key_of(each) != "model"]
    if named := last_value(overrides, "model"):
        models = list(dict.fromkeys(named.split(",")))
    else:
        classes = {name: shipped_class(name) for name in shipped_models()}
        models = [name for name, kind in classes.items() if kind and issubclass(kind, NeuralParser)]
    configs = []
    for model in models:
        config = compose([f"model={model}", *others])
        kind = config.parser_class
        if not (kind and issubclass(kind, NeuralParser)):
            raise TreebenchError(f"doctor checks subclasses of NeuralParser, and {model} is none")
        # Refuse a wrong option now, and do not report it as a failed check.
        config.build_parser()
        configs.append(shrunk(config) if is_small else config)
    return configs


@contextmanager
def _without_the_trainers_log() -> Iterator[None]:
    """Silence the trainer, whose figures for two steps on a few sentences would mislead."""
    logger = logging.getLogger("treebench.parsers")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _line(finding: Finding) -> str:
    start = f"{'ok' if finding.passed else 'FAILED':7}{finding.name:10} "
    return textwrap.fill(
        finding.detail,
        100,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(speeds: Sequence["Speed"]) -> str:
    rows = [
        (s.model, s.parameters, s.sentences_per_s, s.peak_gb, s.epochs, s.hours) for s in speeds
    ]
    headers = ("model", "parameters", "sentences/s", "peak GB", "epochs", "hours")
    return tabulate(rows, headers, "plain", ("", "", ",.1f", ".1f", "", ",.2f"), intfmt=",")
