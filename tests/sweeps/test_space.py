import random
from collections import Counter

import pytest

from treebench.config import compose
from treebench.config.overrides import CONF
from treebench.jobs.grid import Corpora
from treebench.jobs.tunable import Tunable
from treebench.support.errors import TreebenchError
from treebench.sweeps.search.space import Choice, Range, Space

TEXT = """lr: {low: 1e-4, high: 1e-2, log: true}
hidden: {low: 2, high: 8, step: 2}
decoder: {choices: [right, left]}
"""
SPACE = Space(
    {
        "decoder": Choice(["right", "left"]),
        "hidden": Range(2, 8, step=2),
        "lr": Range(1e-4, 1e-2, log=True),
    }
)


def read(tmp_path, text):
    path = tmp_path / "space.yaml"
    path.write_bytes(text.encode())
    return Space.read(path)


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n\r\n")])
def test_a_space_is_read_however_it_was_saved(tmp_path, text):
    assert list(read(tmp_path, text).dimensions.items()) == list(SPACE.dimensions.items())


def test_the_cube_maps_evenly_onto_the_space_and_back():
    rng = random.Random(0)
    drawn = [SPACE.decode([rng.random() for _ in range(SPACE.width)]) for _ in range(4000)]
    assert all(SPACE.decode(SPACE.encode(options)) == options for options in drawn)
    for counts, expected in (
        (Counter(options["hidden"] for options in drawn), {2, 4, 6, 8}),
        (Counter(options["decoder"] for options in drawn), {"left", "right"}),
        (Counter(options["lr"] < 1e-3 for options in drawn), {True, False}),
    ):
        assert set(counts) == expected
        assert all(abs(count - 4000 / len(expected)) < 120 for count in counts.values())
    assert SPACE.decode([0, 1, 0, 0]) == {"decoder": "left", "hidden": 2, "lr": 1e-4}
    assert SPACE.decode([1, 0, 1, 1]) == {"decoder": "right", "hidden": 8, "lr": 1e-2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected lines"),
        ("lr: [1, 2]", "lr: expected low and high"),
        ("lr: {low: 1, high: 2, scale: log}", "lr: expected low and high"),
        ("lr: {low: 2, high: 1}", "less than high"),
        ("lr: {low: 0, high: 1, log: true}", "low above 0"),
        ("lr: {low: a, high: 1}", "low must be a number"),
        ("lr: {low: 1, high: 4, step: 2}", "divide the distance"),
        ("lr: {low: 0.5, high: 4, step: 1}", "whole numbers"),
        ("lr: {choices: [1]}", "two or more"),
        ("lr: {low: 1, high: 2}\nlr: {low: 1, high: 3}", "duplicate key lr"),
        ("lr: {low: 1", "line 1"),
    ],
)
def test_a_wrong_space_is_refused(tmp_path, text, message):
    with pytest.raises(TreebenchError, match=f"space.yaml: .*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("model", sorted(path.stem for path in (CONF / "space").glob("*.yaml")))
def test_each_shipped_space_suits_its_model_and_holds_its_defaults(model):
    config = compose([f"model={model}"])
    space = Tunable.of(config, [], Corpora()).space
    defaults = {key: config.values["model"][key] for key in space.dimensions}
    assert space.decode(space.encode(defaults)) == defaults


def test_an_option_that_the_user_sets_is_left_out_of_the_shipped_space():
    overrides = ["model=prpn", "model.hidden=400", "model.memory=3"]
    searched = Tunable.of(compose(overrides), overrides, Corpora()).space.dimensions
    assert "lr" in searched and not {"hidden", "memory"} & set(searched)


def test_values_that_the_model_refuses_are_found_before_any_trial(tmp_path):
    read(tmp_path, "hidden: {low: 2, high: 8, step: 1}")
    with pytest.raises(TreebenchError, match=r"space\.yaml: model\.hidden .*even"):
        Tunable.of(compose(["model=prpn"]), [], Corpora(), tmp_path / "space.yaml")
