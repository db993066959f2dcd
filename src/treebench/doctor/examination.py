"""The whole examination: the device, and then each model on it."""

import dataclasses
import logging
import platform
import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import torch

from treebench.config import RunConfig
from treebench.data.trees.tree import Sentence
from treebench.doctor import arithmetic, gradients
from treebench.doctor.cluster_check import Finding
from treebench.doctor.speed import Speed, measure_speed
from treebench.experiment.checked_trees import predict
from treebench.parsers.base import Runtime
from treebench.parsers.shared.neural.device import (
    choose_device,
    computing,
    device_name,
    release_memory,
)
from treebench.parsers.shared.neural.faults import why_no_gpu
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

# About the size of the Penn Treebank's training set, whose sentences have 21 words on average.
_SENTENCES, _WORDS, _MEAN_LENGTH = 40_000, 10_000, 21
_SHORT = 6


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    speeds: list[Speed] = field(default_factory=list)
    text: str = ""
    """What the speeds were measured on."""

    def attempt(self, name: str, check: Callable[[], str]) -> bool:
        """Note what a check says, or why it failed. One failure does not hide the next."""
        log.info("checking %s", name)
        try:
            finding = Finding(name, True, check())
        except TreebenchError as error:
            finding = Finding(name, False, str(error))
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            cure = "`treebench run` with the same keys shows where in the code"
            finding = Finding(name, False, f"{cause}; {cure}")
        self.findings.append(finding)
        return finding.passed


def examine(runs: Sequence[dict[str, Any]], is_text_made_up: bool) -> dict[str, Any]:
    """Examine these configs' models. Only plain data goes in and out, as this may be a job."""
    configs = [RunConfig(values) for values in runs]
    first, result = configs[0], Examination()
    if result.attempt("device", lambda: _describe_device(first.runtime())):
        result.attempt("float32", lambda: arithmetic.check_float32(first.runtime()))
        if is_text_made_up:
            train, source = made_up_text(first.setting.max_length), "made-up sentences"
        else:
            train, source = first.corpus().train, f"sentences of {first.treebank.name}"
        longest = max(map(len, train), default=0)
        result.text = f"{len(train):,} {source}, of up to {longest} words"
        for config in configs:
            result.attempt(config.model_name, partial(_check_model, config, train, result.speeds))
    return dataclasses.asdict(result)


def _describe_device(runtime: Runtime) -> str:
    with computing(runtime):
        device = choose_device(runtime.device, to_train=True)
        versions = f"torch {torch.__version__}, Python {platform.python_version()}"
        if device.type == "cuda":
            # A build that lacks code for this GPU fails only at its first kernel.
            torch.ones(2, device=device).sum().item()
            free, total = (f"{size / 2**30:.1f}" for size in torch.cuda.mem_get_info(device))
            return f"{device} ({device_name(device)}), {free} of {total} GB free; {versions}"
        threads = torch.get_num_threads()
        why = f". No GPU: {why_no_gpu()}" if runtime.device == "auto" else ""
        return f"cpu, {threads} {'thread' if threads == 1 else 'threads'}; {versions}{why}"


def made_up_text(max_length: int) -> list[Sentence]:
    """Random sentences with the lengths and the word frequencies of a treebank."""
    rng = random.Random(0)
    words = [f"w{rank}" for rank in range(1, _WORDS + 1)]
    zipf = list(accumulate(1 / rank for rank in range(1, _WORDS + 1)))
    lengths = [1 + int(rng.gammavariate(4, _MEAN_LENGTH / 4)) for _ in range(_SENTENCES)]
    drawn = (tuple(rng.choices(words, cum_weights=zipf, k=n)) for n in lengths if n <= max_length)
    return [Sentence(each, each, (False,) * len(each)) for each in drawn]


def _check_model(config: RunConfig, train: Sequence[Sentence], speeds: list[Speed]) -> str:
    # Short sentences take the same paths as long ones, in a fraction of the time.
    kept = [True] * _SHORT
    short = list(islice((each.keeping(kept) for each in train if len(each) >= _SHORT), 100))
    if len(short) < 4:
        raise TreebenchError(f"this needs four sentences of {_SHORT} words; choose other data")
    _check_life_cycle(config, short)
    remarks = ["trains, saves, loads and parses"]
    parser, device = _build(config), choose_device(config.general.device)
    if parser.exact_gradient:
        gradients.check_finite_differences(_initialised(shrunk(config), short, "cpu"), short[:2])
        remarks.append("its gradient agrees with finite differences")
    if device.type == "cuda":
        on = partial(_initialised, config, short)
        remarks.append(gradients.compare(on(config.general.device), on("cpu"), short[:4]))
    release_memory(device)
    speeds.append(measure_speed(config.model_name, parser, train))
    return "; ".join(remarks)


def shrunk(config: RunConfig) -> RunConfig:
    """The config with the model's `small_options`."""
    return RunConfig(
        config.values | {"model": config.values["model"] | _build(config).small_options}
    )


def _check_life_cycle(config: RunConfig, sentences: Sequence[Sentence]) -> None:
    few = sentences[:4]
    with tempfile.TemporaryDirectory(prefix="treebench-doctor-") as name:
        trainer = dataclasses.replace(config.trainer, max_steps=2)
        trained, loaded = _build(config, folder=Path(name), trainer=trainer), _build(config)
        trained.train(sentences, few)
        trained.save(Path(name))
        loaded.load(Path(name))
        if predict(trained, few) != predict(loaded, few):
            raise TreebenchError(
                "it gives other trees once it is saved and loaded; all that it learns must be in "
                "its network's parameters and buffers, or be written by its own `save`"
            )


def _initialised(config: RunConfig, train: Sequence[Sentence], device: str) -> NeuralParser[Any]:
    """An untrained parser in float32, the only precision in which two results agree closely."""
    trainer = dataclasses.replace(config.trainer, precision="fp32")
    parser = _build(config, device=device, trainer=trainer)
    parser.initialise(train)
    return parser


def _build(config: RunConfig, **changes: Any) -> NeuralParser[Any]:
    parser = config.build_parser(dataclasses.replace(config.runtime(), **changes))
    assert isinstance(parser, NeuralParser)
    return parser
