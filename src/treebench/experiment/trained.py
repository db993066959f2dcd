"""A finished run's parser, applied to new text."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.models import is_built_in, source_digest
from treebench.data.tokens import TokenReader
from treebench.data.trees.tree import Sentence, Tree, escape
from treebench.experiment.checked_trees import parse_without_punctuation, postprocess, predict
from treebench.experiment.machine import check_device
from treebench.parsers.base import Parser
from treebench.store.formats import FORMAT
from treebench.store.run_folder import DATA_FILE, METRICS_FILE, MODEL_FOLDER
from treebench.support.errors import TreebenchError
from treebench.support.files import read_json

log = logging.getLogger(__name__)

Tokens = tuple[Sequence[str], Sequence[str] | None]
"""A sentence's words as the user wrote them, and their tags if it has any."""


def trusted_config(folder: Path, trust: str | None, **changes: object) -> RunConfig:
    """A finished run's config, provided that its parser's class may be imported."""
    if not (folder / METRICS_FILE).is_file():
        raise TreebenchError(f"{folder} is not a finished run: it has no {METRICS_FILE}")
    config = RunConfig(RunConfig.stored(folder).values | changes)
    # Importing a module runs it, so the run's own word for which one is not enough.
    if not is_built_in(config.target) and config.target != trust:
        raise TreebenchError(
            f"{folder} needs the class {config.target}, which is not part of treebench; to import "
            f"it, pass --trust {config.target} (in Python, trust=)"
        )
    source = config.provenance.source
    if source and config.parser_class and source != source_digest(config.parser_class):
        log.warning("the code of %s has changed since it made %s", config.target, folder)
    return config


def sees_punctuation(config: RunConfig, parser: Parser) -> bool:
    """Whether the parser is shown marks. If not, they are attached to its trees by rule."""
    return config.trained_with_punctuation or parser.postprocessing == "built_in"


def token_reader(folder: Path, config: RunConfig) -> TokenReader:
    """A reader that prepares new text as the run's training text was prepared."""
    facts = read_json(folder / DATA_FILE, FORMAT)
    try:
        return TokenReader(
            config.training_protocol,
            frozenset(facts["vocabulary"]),
            frozenset(facts["punctuation_tags"]),
            config.trained_with_punctuation,
            dict(facts.get("known_marks", {})),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise TreebenchError(f"{folder / DATA_FILE}: it is damaged ({error})") from None


class TrainedParser:
    def __init__(
        self, folder: Path, *, trust: str | None, device: str, threads: int | None
    ) -> None:
        self.config = trusted_config(folder, trust, device=device, threads=threads)
        self.reader = token_reader(folder, self.config)
        self.parser = self.config.build_parser()
        check_device(self.parser)
        self.parser.load(folder / MODEL_FOLDER)

    @property
    def sees_punctuation(self) -> bool:
        return sees_punctuation(self.config, self.parser)

    def prepare(self, sentences: Sequence[Tokens]) -> list[Sentence]:
        return [self.reader.sentence(words, tags) for words, tags in sentences]

    def parse(self, sentences: Sequence[Tokens], *, postprocessed: bool = False) -> list[Tree]:
        """Trees over the user's own words, from the words as the run would have prepared them."""
        parser, prepared = self.parser, self.prepare(sentences)
        if self.sees_punctuation:
            trees = predict(parser, prepared)
            if postprocessed:
                trees = postprocess(parser, prepared, trees, self.config.protocol)
        else:
            trees = parse_without_punctuation(parser, prepared)
        return [
            dataclasses.replace(tree, words=tuple(map(escape, words)), tags=sentence.tags)
            for tree, sentence, (words, _) in zip(trees, prepared, sentences, strict=True)
        ]
