"""Showing training to those who watch it: TensorBoard, a user's callback, and dev F1 for plots.

Figures go only outwards. The parser gets nothing back, so it cannot stop or select by dev F1.
"""

import json
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from treebench.config import RunConfig
from treebench.data.prepare.corpus import Corpus
from treebench.eval.scores import score
from treebench.experiment.checked_trees import predict
from treebench.parsers.base import Parser
from treebench.store.formats import read_json_lines
from treebench.store.run_folder import DEV_F1_FILE, TENSORBOARD_FOLDER
from treebench.support.errors import TreebenchError
from treebench.support.files import write_lines

Callback = Callable[[dict[str, float], int], object]
"""Takes the figures and the step, as `wandb.log` does."""


@contextmanager
def watcher(
    config: RunConfig, parser: Parser, corpus: Corpus
) -> Iterator[Callable[[int, dict[str, float]], None] | None]:
    """What `Runtime.watch` is to be while this parser trains. None if nobody watches."""
    options = config.trainer
    if options.dev_f1 and (config.treebank.text or not corpus.has_gold):
        raise TreebenchError("trainer.dev_f1 needs gold trees for dev, which text lacks")
    callbacks = [_imported(options.callback)] if options.callback else []

    def watch(step: int, figures: dict[str, float]) -> None:
        if options.dev_f1 and "epoch" in figures:
            scores = _dev_f1(config, parser, corpus, figures["epoch"])
            figures = figures | {f"dev_f1/{name}": f1 for name, f1 in scores.items()}
        for callback in callbacks:
            callback(figures, step)

    with ExitStack() as stack:
        if options.tensorboard:
            callbacks.append(stack.enter_context(_tensorboard(config.folder / TENSORBOARD_FOLDER)))
        yield watch if callbacks or options.dev_f1 else None


def _imported(name: str) -> Callback:
    try:
        found: Callback = pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError) as error:
        raise TreebenchError(f"trainer.callback: cannot import {name} ({error})") from None
    if not callable(found):
        raise TreebenchError(f"trainer.callback: {name} is not a function")
    return found


@contextmanager
def _tensorboard(folder: Path) -> Iterator[Callback]:
    try:
        from tensorboardX import SummaryWriter
    except ImportError:
        cure = "pip install 'treebench[tensorboard]'"
        raise TreebenchError(f"trainer.tensorboard needs tensorboardX: {cure}") from None
    with closing(SummaryWriter(str(folder), flush_secs=10)) as writer:

        def write(figures: dict[str, float], step: int) -> None:
            for name, value in figures.items():
                writer.add_scalar(name, value, step)

        yield write


def _dev_f1(config: RunConfig, parser: Parser, corpus: Corpus, epoch: float) -> dict[str, float]:
    """Score the dev set, and add a line to the run's file. A resumed epoch replaces its line."""
    by_metric = score(corpus.gold("dev"), predict(parser, corpus.dev), config.protocol)["all"]
    scores = {name: f1 for name, f1 in (by_metric or {}).items() if f1 is not None}
    path = config.folder / DEV_F1_FILE
    earlier = [line for line in read_json_lines(path, dict) if line["epoch"] < epoch]
    write_lines(path, map(json.dumps, [*earlier, {"epoch": epoch, **scores}]))
    return scores
