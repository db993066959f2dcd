import csv
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from tests.helpers import write_bank
from tests.sweeps.drivers import AWKWARD, CONF, journal, small_prpn
from treebench import experiment
from treebench.commands.reproduce import main
from treebench.config import RunConfig, compose
from treebench.jobs.grid import Corpora
from treebench.jobs.reproduce import estimate, plans
from treebench.jobs.reproduce.cells import _models, make_cells
from treebench.support.errors import TreebenchError


def dry_run(capsys, *arguments):
    """The number of jobs, by their kind, their model and their device."""
    assert main([*arguments, "--dry-run"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.split("\n\n")[0].splitlines()]
    return Counter((each[0], each[1], "GPU" if "GPU" in each else "CPU") for each in lines)


def test_a_dry_run_lists_the_papers_jobs_and_writes_nothing(tmp_path, capsys):
    assert dry_run(capsys, "table1", "--settings=len40_punct", f"runs={tmp_path}") == {
        **{("tune", model, "GPU"): 1 for model in ("prpn", "urnng")},
        **{("run", model, "GPU"): 5 for model in ("prpn", "urnng", "diora")},
        **{("run", model, "CPU"): 1 for model in ("ccl", "ccm", "lbranch", "rbranch", "ubound")},
    }
    assert not list(tmp_path.iterdir())


def test_a_dry_run_ends_with_totals_and_names_the_gpu_that_is_missing(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(estimate, "_gflops", lambda: 75)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)

    def totals(*arguments):
        assert main([*arguments, "--dry-run", "--parallel=2", f"runs={tmp_path}"]) == 0
        return capsys.readouterr().out.split("\n\n")[1]

    prpn = "table2", "--models=prpn,ccm", "--settings=len40_nopunct", "--trials=15"
    printed = totals(*prpn)
    assert "jobs: 21, of which 0 done and 21 to do" in printed
    # Each of its 20 jobs is as long as its recorded run on Keyaki, an hour and a half.
    assert "30 CPU hours, or 15 hours on this machine" in printed
    assert "no GPU" in printed and "The jobs of prpn are" in printed
    assert "no GPU" not in totals(*prpn, "device=cpu") + totals(*prpn, "--slurm")

    experiment.run(compose(["model=random", "protocol=kim2019", f"runs={tmp_path}"]))
    printed = totals("kim2019", "dataset=demo", "--models=random,toy", f"-cd={CONF}", "device=cpu")
    assert "jobs: 5, of which 1 done and 4 to do" in printed
    assert "not estimated until one of its runs has finished: toy" in printed


def test_each_ablation_is_run_beside_the_model_that_it_changes():
    cells = make_cells(replace(plans.ABLATIONS, seeds=1, tunes=False), [], Corpora())
    as_published = {"model.lr": 0.001, "model.start": "authors"}
    assert [[run.variant() for run in cell.runs(tuned=True)] for cell in cells] == [
        [{}, {"model.decoder": "left"}],
        [as_published, {**as_published, "model.embeddings": "random"}],
        [{}, {"model.input": "words"}],
    ]


def test_overrides_reach_the_models_and_datasets_that_they_fit():
    plan = plans.Plan(["craft", "gum"], ["len20_punct"], ["diora", "prpn", "ccm"])
    overrides = ["model.embeddings=random", "prpn:trainer.max_epochs=2", "gum:dataset.root=/gum"]
    configs = [cell.config for cell in make_cells(plan, overrides, Corpora())]
    variants = [{"model.embeddings": "random"}, {"trainer.max_epochs": 2}, {}]
    assert [config.variant() for config in configs] == variants * 2
    assert [config.treebank.root for config in configs] == [None] * 3 + ["/gum"] * 3
    assert configs[0].folder.parent.name == "craft_len20_punct"


@pytest.mark.parametrize(
    ("overrides", "device"),
    [([], "1/3 GPU"), (["hydra.launcher.runs_per_gpu=1"], "  GPU"), (["device=cpu"], "  CPU")],
)
def test_a_model_shares_a_gpu_as_it_declares_unless_told_otherwise(overrides, device, capsys):
    main(
        ["table2", "--models=toy", "--settings=len10_punct", f"-cd={CONF}", "--dry-run", *overrides]
    )
    assert device in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["table2", "model=ccm"], "use --models"),
        (["table2", "--models=ccm", "model.hidden=8"], "fits none of these models"),
        (["table2", "--models=cmm"], "there is no model 'cmm'"),
        (["ablations", "--models=ccl"], "ccl has no ablation"),
        (["open", "--models=ccm", "dataset.root=here"], "say which dataset"),
        (["ceilings", "--format=tsv"], "only these formats"),
        (["table2", "--seeds=0"], "--seeds must be at least 1"),
        (["table1", "--models=ccm", "dataset.root=nowhere"], "nowhere"),
    ],
)
def test_a_wrong_request_starts_nothing(arguments, message, tmp_path):
    with pytest.raises(TreebenchError, match=message):
        main([*arguments, f"runs={tmp_path}"])
    assert not list(tmp_path.iterdir())


def test_the_open_benchmark_has_every_model_but_presets_and_supervised_ones():
    models = set(_models(plans.OPEN))
    assert models >= {"random", "ubound", "upparse", "feature_ccm", "onlstm", "snpcfg", "diora"}
    assert not models & {"snpcfg_small", "collins", "lr"}


@pytest.fixture
def bank(command):
    return ["dataset=custom", f"dataset.root={write_bank(Path('bank'))}"]


def test_kim2019_runs_only_what_is_random_four_times(bank, batches, capsys):
    assert main(["kim2019", *bank, "--models=baselines"]) == 0
    assert "self-F1" in capsys.readouterr().out
    runs = Counter(path.name.partition("_seed")[0] for path in Path("runs").glob("custom*/*"))
    assert runs == {f"{name}_kim2019": 1 for name in ("lbranch", "rbranch", "ubound")} | {
        "random_kim2019": 4
    }


@pytest.mark.slow
def test_ceilings_draws_the_sizes_that_there_are_and_values_the_users_runs_too(
    bank, batches, capsys
):
    experiment.run(compose([*bank, "model=lbranch", "setting=len40_nopunct"]))
    assert main(["ceilings", *bank, "--models=treebank_pcfg,rbranch", "--seeds=2"]) == 0
    configs = [RunConfig.stored(path) for path in Path("runs").glob("*/treebank_pcfg*")]
    assert Counter(config.general.train_trees for config in configs) == {10: 2, 30: 2, None: 1}
    valued = [line for line in capsys.readouterr().out.splitlines() if "branching" in line]
    assert len(valued) == 2 and all(" trees" in line for line in valued)
    assert list(Path("runs/sweeps").glob("ceilings_*/worth_*.svg"))


@pytest.mark.slow
def test_an_ablation_of_decoding_trains_once(bank, batches):
    small = [*small_prpn()[1:], "trainer.max_steps=2", "device=cpu"]
    assert main(["ablations", *bank, *small, "--models=prpn", "--trials=0", "--seeds=1"]) == 0
    logs = [path.read_text() for path in Path("runs").glob("*/prpn*/log.txt")]
    assert sorted("training prpn in" in log for log in logs) == [False, True]


@pytest.mark.slow
def test_it_tunes_runs_the_seeds_and_tabulates_only_its_own_runs(tmp_path, batches, capsys):
    runs = tmp_path / AWKWARD
    experiment.run(compose(["model=lbranch", f"runs={runs}"]))
    command = ["table2", "dataset=demo", f"runs={runs}", *small_prpn()[1:], "trainer.max_steps=3"]
    command += ["--models=prpn,rbranch", "--settings=len10_nopunct", "--format=tsv"]
    command += ["--trials=2", "--seeds=2"]
    assert main(command) == 0
    table = capsys.readouterr().out
    rows = list(csv.DictReader(table.splitlines(), delimiter="\t"))
    assert {row["model"]: row["seeds"] for row in rows} == {"prpn": "2", "rbranch": "1"}

    [sweep] = runs.glob("tuning/*/*")
    best = min(journal(sweep), key=lambda trial: trial["perplexity"])
    [first_seed] = runs.glob("demo*/prpn*seed1*")
    options = yaml.safe_load((first_seed / "config.yaml").read_bytes())["model"]
    assert options.items() >= best["options"].items()
    metrics = json.loads((first_seed / "metrics.json").read_bytes())
    assert metrics["dev"]["perplexity"] == best["perplexity"]

    assert sum(map(len, batches)) == 5
    assert main(command) == 0
    assert capsys.readouterr().out == table
    assert sum(map(len, batches)) == 5
    assert main([*command, "--dry-run"]) == 0
    assert capsys.readouterr().out.count("finished") == 4

    # A damaged journal costs only its own row.
    (sweep / "trials.jsonl").write_text("{")
    with pytest.raises(TreebenchError, match="0 of 1 runs and 1 tuning runs failed"):
        main(command)
    assert "rbranch" in capsys.readouterr().out
