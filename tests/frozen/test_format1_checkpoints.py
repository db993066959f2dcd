"""A checkpoint of format 1 resumes, for each neural model that there was.

Commit fbd8660 wrote the archive, stopping each model in its second epoch. Its `expected.json` has
what that commit reached without a stop, and the order in which its optimisers numbered the
parameters. Never make it again.
"""

import dataclasses
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import sentence
from treebench.config import compose
from treebench.parsers.shared.training.checkpoint import load_checkpoint, save_checkpoint
from treebench.store.run_folder import CHECKPOINT_FILE
from treebench.support.errors import TreebenchError

ARCHIVE = Path(__file__).with_name("format1_checkpoints.tar.gz")

with tarfile.open(ARCHIVE) as archive:
    EXPECTED = json.load(archive.extractfile("./expected.json"))
TEXT = [sentence(line) for line in EXPECTED["text"]]


@pytest.fixture
def stopped(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def parser_in(folder, **runtime):
    config = compose(EXPECTED["models"][folder.name]["overrides"])
    return config.build_parser(dataclasses.replace(config.runtime(), folder=folder, **runtime))


@pytest.mark.parametrize("model", EXPECTED["models"])
def test_it_goes_on_to_the_loss_that_the_release_reached(model, stopped):
    expected, left = EXPECTED["models"][model], {}
    parser = parser_in(
        stopped / model,
        progress=lambda items, name: left.setdefault(str(name).partition(",")[0], items),
    )
    training = parser.train(TEXT, TEXT)
    assert "epoch 1" not in left and len(left["epoch 2"]) == 2
    assert training.steps == expected["steps"]
    assert training.dev["loss"] == pytest.approx(expected["dev_loss"], rel=1e-5)

    # Checkpoints know an optimiser's state by the parameter's number alone.
    names = {id(value): name for name, value in parser.network.named_parameters()}
    groups = (each.optimiser.param_groups for each in parser.optimisers())
    order = [[names[id(each)] for group in all_ for each in group["params"]] for all_ in groups]
    assert order == expected["parameters"]


def test_an_optimisers_state_of_another_shape_is_refused(stopped):
    path = stopped / "npcfg" / CHECKPOINT_FILE
    arrays, progress = load_checkpoint(path)
    save_checkpoint(path, arrays | {"optimiser/0/0/exp_avg": np.zeros(1, np.float32)}, progress)
    with pytest.raises(TreebenchError, match="from another model"):
        parser_in(path.parent).train(TEXT, TEXT)
