"""What every model in conf/model must do. A new one is tested without any edit here."""

import contextlib
import dataclasses
import json
import math
import shutil
import typing

import pytest

from tests.helpers import make_parser
from tests.parsers.contract.models import (
    CLASSES,
    FILES,
    awkward_sentences,
    finished,
    models,
    saved,
    shuffled_words,
    treebank,
)
from treebench.config import RunConfig
from treebench.experiment.checked_trees import predict
from treebench.support.errors import TreebenchError


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"ubound"}))
def test_each_file_builds_a_parser_that_the_contract_covers(name):
    """A preset names no class, and is covered by the model that it extends."""
    parser = make_parser(name)
    assert type(parser) in CLASSES.values()
    assert parser.model_title
    assert all(hasattr(parser, option) for option in parser.decoding_options)


@models()
def test_one_nested_tree_for_each_sentence_in_order(model):
    parser, sentences = finished(model).parser, awkward_sentences()
    trees = predict(parser, sentences)  # It checks the words and the nesting.
    assert [tree.tags for tree in trees] == [sentence.tags for sentence in sentences]
    assert parser.parse([]) == []
    assert parser.parse(sentences[5:7]) == trees[5:7]


@models()
def test_a_loaded_model_parses_and_measures_alike(model):
    run = finished(model)
    loaded, dev = run.new_parser(), run.config.corpus().dev
    loaded.load(run.config.folder / "model")
    assert loaded.parse(awkward_sentences()) == run.parser.parse(awkward_sentences())
    assert loaded.perplexity(dev) == run.parser.perplexity(dev)
    assert (loaded.perplexity(dev) is not None) == loaded.is_language_model()
    assert all(name.endswith((".json", ".safetensors")) for name in run.model_files())


@models(lambda kind: kind.model_kind != "baseline")
def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    run = finished(model)
    files, folder = run.model_files(), shutil.copytree(run.config.folder / "model", tmp_path / "m")
    arrays = files["arrays.safetensors"]
    newer = json.dumps({**json.loads(files["model.json"]), "format": 99}).encode()
    for name, content, cause in (
        ("arrays.safetensors", arrays[:-9], "damaged"),
        ("arrays.safetensors", arrays[:-1] + bytes([arrays[-1] ^ 1]), "damaged"),
        ("model.json", newer, "upgrade treebench"),
    ):
        (folder / name).write_bytes(content)
        with pytest.raises(TreebenchError, match=cause):
            run.new_parser().load(folder)


@models()
def test_the_seed_matters_just_where_the_model_says_so(model):
    one, two = finished(model), finished(model, "seed=2")
    assert (one.model_files() != two.model_files()) == one.parser.uses_seed


def other_value(config, option):
    """A valid value of the option that is not the config's own. None if there is none."""
    usual = config.values["model"][option]
    if isinstance(usual, str):
        others = typing.get_args(typing.get_type_hints(config.parser_class)[option])
    else:
        others = [not usual] if isinstance(usual, bool) else [(usual or 1) * 2, 1]
    for other in others:
        values = config.values | {"model": config.values["model"] | {option: other}}
        with contextlib.suppress(TreebenchError):
            if other != usual and RunConfig(values).build_parser():
                return other
    return None


@models(lambda kind: kind.decoding_options)
def test_decoding_options_do_not_change_what_is_learnt(model):
    """If they did, a run would silently reuse a model that was trained otherwise."""
    usual = finished(model)
    others = {name: other_value(usual.config, name) for name in usual.parser.decoding_options}
    overrides = [f"model.{name}={value}" for name, value in others.items() if value is not None]
    assert overrides
    changed = finished(model, *overrides)
    assert changed.model_files() == usual.model_files()
    assert changed.record.dev == usual.record.dev


@models(lambda kind: kind.model_kind == "unsupervised" and not kind.wants_gpu)
def test_it_learns_from_the_order_of_words(model):
    """Neural and supervised models have tests of their own for this."""
    real = finished(model)
    nonsense = finished(model, root=treebank(shuffled_words, ("train",)))
    assert real.predictions() != nonsense.predictions()
    if real.parser.is_language_model():
        assert real.record.test.perplexity < nonsense.record.test.perplexity


@models()
def test_what_it_shows_beside_its_trees_has_the_promised_shape(model):
    run = finished(model)
    parser, sentences = run.parser, awkward_sentences()[4:10]
    lengths = [len(sentence) for sentence in sentences]
    if (logs := parser.sentence_log_probabilities(sentences)) is not None:
        assert len(logs) == len(sentences) and all(log < 0 for log in logs)
    for rows in parser.word_surprisals(sentences), parser.syntactic_distances(sentences):
        if rows is not None:
            assert [len(row) for row in rows] == lengths
            assert not any(math.isnan(value) for row in rows for value in row)
    if (marginals := parser.span_marginals(sentences)) is not None:
        for spans, length in zip(marginals, lengths, strict=True):
            assert all(0 <= start < end - 1 < length for start, end in spans)
            assert all(0 <= share <= 1.001 for share in spans.values())
    if (trees := parser.induced_trees(sentences)) is not None:
        for induced, tree in zip(trees, parser.parse(sentences), strict=True):
            assert induced.collapsed().spans() == tree.collapsed().spans()


@models(lambda kind: kind.has_budget and kind.model_kind == "unsupervised")
def test_a_resumed_run_equals_one_never_stopped(model, tmp_path):
    whole = finished(model)
    corpus, steps = whole.config.corpus(), whole.record.training.steps
    deaths, done = {steps // 3, steps - 1}, []

    def dying(items, description):
        for item in items:
            if str(description).startswith("epoch"):
                if len(done) in deaths:
                    deaths.remove(len(done))
                    raise InterruptedError
                done.append(item)
            yield item

    options = dataclasses.replace(whole.config.trainer, checkpoint_minutes=0)
    runtime = dataclasses.replace(
        whole.config.runtime(), folder=tmp_path, progress=dying, trainer=options
    )
    for _ in range(len(deaths)):
        with pytest.raises(InterruptedError):
            whole.config.build_parser(runtime).train(corpus.train, corpus.dev)
    resumed = whole.config.build_parser(runtime)
    training = resumed.train(corpus.train, corpus.dev)
    assert len(done) == training.steps == steps
    assert training.dev.items() <= whole.record.dev.items()
    assert saved(resumed, tmp_path / "resumed") == whole.model_files()
