"""A finished run is used again: with another decoder, for longer, and on other sentences."""

import shutil
from pathlib import Path

import pytest

import treebench
from tests.helpers import call, error_line, saved_in, small_overrides, succeed, write_bank
from treebench.eval.results.systems import read_runs
from treebench.store.record import read_record

BANK = ["dataset=custom", "dataset.root=bank", "setting=len40_nopunct", "device=cpu", "threads=1"]


@pytest.fixture(autouse=True)
def bank(project):
    write_bank(project / "bank")


def train(*overrides, model="npcfg", epochs=1):
    return succeed(
        "run", *small_overrides(model), *BANK, f"trainer.max_epochs={epochs}", *overrides
    )


def weights(result):
    return (saved_in(result) / "model/arrays.safetensors").read_bytes()


def trees(result):
    return (saved_in(result) / "test.pred").read_text()


def test_another_decoder_takes_the_trained_model():
    right = train(model="prpn")
    left = train("model.decoder=left", model="prpn")
    assert "epoch 1" in right.stderr and "epoch 1" not in left.stderr
    shutil.rmtree(saved_in(right))
    afresh = train("model.decoder=left", "runs=other", model="prpn")
    assert (weights(left), trees(left)) == (weights(afresh), trees(afresh))
    assert read_record(saved_in(left)).group == read_record(saved_in(afresh)).group
    assert "epoch 1" in train("model.decoder=unbiased", "force=true", model="prpn").stderr


@pytest.mark.parametrize("change", ["model.lr=0.1", "seed=2", "dataset.root=other"])
def test_nothing_else_takes_it(change, project):
    write_bank(project / "other", skip=3)
    train()
    assert "epoch 1:" in train("model.decoder=mbr", change).stderr
    shutil.rmtree("runs")
    train()
    assert "epoch 1:" in train(change, epochs=2).stderr


@pytest.mark.parametrize("model", ["npcfg", "prpn"])
def test_more_epochs_go_on_to_the_weights_of_an_unbroken_run(model):
    short = train(model=model)
    before = weights(short)
    longer = train(model=model, epochs=3)
    assert "epoch 1:" not in longer.stderr and "epoch 3:" in longer.stderr
    assert weights(longer) == weights(train("runs=other", model=model, epochs=3))
    assert weights(short) == before
    # A longer run is of no use to a shorter one.
    assert "going on from epoch 1 " in train(model=model, epochs=2).stderr


def test_the_checkpoint_need_not_be_kept():
    folder = saved_in(train())
    assert (folder / "checkpoint.safetensors").exists()
    assert saved_in(train("trainer.keep_checkpoint=false")) == folder
    assert not (folder / "checkpoint.safetensors").exists()
    assert "epoch 1:" in train(epochs=2).stderr


def test_evaluating_on_dev_and_with_another_decoder():
    source = saved_in(train())
    before = (source / "metrics.json").read_bytes()
    on_dev = read_record(saved_in(succeed("evaluate", source, "split=dev")))
    assert (on_dev.split, on_dev.timing.parse_sentences) == ("dev", 8)
    assert on_dev.test.perplexity == pytest.approx(read_record(source).dev["perplexity"])
    assert on_dev.trained_on.run == source.name
    assert "already finished" in succeed("evaluate", source, "split=dev").stderr
    mbr = succeed("evaluate", source, "model.decoder=mbr")
    assert trees(mbr) == trees(train("model.decoder=mbr", "runs=other"))
    assert (source / "metrics.json").read_bytes() == before


def test_evaluating_on_another_treebank_uses_the_runs_own_vocabulary():
    sources = [saved_in(train(f"seed={seed}")) for seed in (1, 2)]
    folders = [saved_in(succeed("evaluate", source, "dataset=demo")) for source in sources]
    native = read_record(saved_in(succeed("run", "model=rbranch", "setting=len40_nopunct")))
    record = read_record(folders[0])
    assert (record.dataset, record.trained_on.dataset) == ("demo", "custom")
    assert record.signature == native.signature
    assert folders[0].parents[1] == sources[0].parents[1]

    run = treebench.load_run(sources[0])
    forms = [line.split() for line in (folders[0] / "test.forms").read_text().splitlines()]
    expected = run.parse(forms)
    assert treebench.load_run(folders[0]).parse(forms) == expected
    gold = treebench.load_dataset("demo", "len40_nopunct").test
    gold = [_respelt(tree, words) for tree, words in zip(gold, forms, strict=True)]
    assert treebench.score(gold, expected, "corrected") == record.test.raw

    systems = read_runs(Path("runs").resolve()).systems
    assert folders in [[run.folder for run in system.runs] for system in systems]
    assert "trained on custom" in succeed("tables", "runs").stdout


def _respelt(tree, words):
    for position, word in zip(tree.treepositions("leaves"), words, strict=True):
        tree[position] = word
    return tree


def test_a_data_file_brings_its_protocol(project):
    (project / "conf/data").mkdir(parents=True)
    (project / "conf/data/mine.yaml").write_text("# @package _global_\nprotocol: kim2019\n")
    source = saved_in(succeed("run", "model=rbranch", *BANK))
    result = succeed("evaluate", source, "data=mine", "--config-dir", "conf")
    assert read_record(saved_in(result)).protocol == "kim2019"


def test_an_evaluation_cannot_be_forced_over_its_own_model():
    again = saved_in(succeed("evaluate", saved_in(succeed("run", "model=random", *BANK))))
    assert "being evaluated" in error_line(call("evaluate", again, "force=true"))
    assert (again / "model/model.json").exists()
    assert "| Random trees (evaluated again) " in succeed("tables", "runs").stdout


def test_an_evaluation_is_not_served_once_its_model_is_another(project):
    source = saved_in(train())
    first = saved_in(succeed("evaluate", source, "dataset=demo", "limit_eval=5"))
    write_bank(project / "bank", skip=3)
    train("force=true")
    assert saved_in(succeed("evaluate", source, "dataset=demo", "limit_eval=5")) != first


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("model.lr=0.1", "only affect decoding are: decoder, labels"),
        ("model.decoder=best", "model.decoder must be one of"),
        ("model.decoder=mbr,viterbi", "must give one value"),
        ("seed=2", "evaluate does not take seed"),
        ("model=ccm", "evaluate does not take model"),
        ("trainer.max_epochs=2", "evaluate does not take"),
        ("split=train", "split must be one of dev, test"),
        ("split", "write key=value"),
        ("dataset=nowhere", "there is no dataset"),
        ("out=run", "the run that is being evaluated"),
    ],
)
def test_what_evaluate_refuses(override, cause):
    train("out=run")
    assert cause in error_line(call("evaluate", "run", override))
    assert not Path("runs").exists()
