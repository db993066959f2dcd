"""Which runs share a row, and what a row says about them."""

import json

import pytest

from tests.eval.commands import records, refusal, rows
from tests.eval.invented_runs import invent, invent_from_trees
from treebench.eval.results.published import published_scores
from treebench.store.record import read_record
from treebench.support.errors import TreebenchError

GOLD = ["(S (NP-SBJ (D a) (N b)) (VP (V c) (NP (D d) (N e))))", "(N f)"]
RIGHT = ["(X (D a) (X (N b) (X (V c) (X (D d) (N e)))))", "(N f)"]
LEFT = ["(X (X (X (X (D a) (N b)) (V c)) (D d)) (N e))", "(N f)"]
ORIGIN = {
    "run": "first",
    "dataset": "ptb",
    "setting": "len10_nopunct",
    "protocol": "acl2020",
    "group": "abc",
}


def as_format_1(folder):
    path = folder / "metrics.json"
    metrics = json.loads(path.read_bytes()) | {"format": 1}
    del metrics["title"], metrics["kind"], metrics["test"]["label_recall"]
    for scores in metrics["test"]["raw"].values():
        del scores["kim2019"], scores["kim2019_corpus"]
    path.write_text(json.dumps(metrics))
    return folder


def test_an_old_seed_gets_the_new_metrics_from_its_trees(tmp_path, tables):
    old = as_format_1(invent_from_trees(tmp_path / "old", GOLD, RIGHT, dataset="mine"))
    invent_from_trees(tmp_path / "new", GOLD, LEFT, dataset="mine", seed=2)
    before = (old / "metrics.json").read_bytes()
    shown = "--metrics", "micro,kim2019,recall_VP", "--length", "all"
    both = "**50.00 ± 23.57**"
    assert rows(tables(*shown)) == {"PRPN": ["2", both, both, "**50.00**"]}
    assert (old / "metrics.json").read_bytes() == before

    (old / "test.pred").write_text("\n".join(LEFT))
    with pytest.raises(TreebenchError, match="does not give the score"):
        tables(*shown)
    (old / "test.pred").unlink()
    tables(*shown)  # This clears what the failed command printed.
    assert rows(tables(*shown)) == {"PRPN": ["2", both, "–", "–"]}
    assert "seed 1 did not record kim2019, and lacks its trees" in tables(*shown)


@pytest.mark.parametrize(
    ("sources", "seeds"),
    [
        (["a1", "a1"], {"mine §": "2"}),
        (["a1", "b2"], {"mine (code a1) §": "1", "mine (code b2) §": "1"}),
        ([None, "a1"], {"mine (code a1) §": "1", "mine (code not recorded) §": "1"}),
        (
            [None, "a1", "b2"],
            {f"mine (code {code}) §": "1" for code in ("a1", "b2", "not recorded")},
        ),
    ],
)
def test_versions_of_a_users_parser_stay_apart(tmp_path, tables, sources, seeds):
    for seed, source in enumerate(sources):
        invent(tmp_path / str(seed), "mine", dataset="own", seed=seed, source=source)
    text = tables()
    assert {label: cells[0] for label, cells in rows(text).items()} == seeds


def test_a_row_names_the_versions_of_treebench_that_it_mixes(tmp_path, tables):
    for seed, version in enumerate(["0.2.0", "0.3.0", "0.3.0"], 1):
        invent(tmp_path / str(seed), seed=seed, versions={"treebench": version})
    assert "treebench 0.2.0 made seed 1 and treebench 0.3.0 made seeds 2, 3" in tables()


def test_evaluations_and_imports_say_what_they_are(tmp_path, tables):
    invent(tmp_path / "native", "ccm", 10.0)
    invent(tmp_path / "moved", "ccm", 11.0, trained_on=ORIGIN)
    invent(tmp_path / "theirs", "ccm", 12.0, imported=True, group="other")
    invent(tmp_path / "dev", "ccm", 13.0, split="dev", test_digest="d" * 12)
    dev, test = tables("--paper").split("## ")[1:]
    assert dev.startswith("ktb, dev set, acl2020 protocol\n\nDev sentences of")
    assert list(rows(dev)) == ["CCM"]
    labels = ["CCM", "*minus the paper's*", "CCM (imported)", "CCM (trained on ptb)"]
    assert [label for label in rows(test) if label in labels] == labels
    assert test.count("minus the paper's") == 2  # Once for each length.
    found = {each["f1"]: each for each in records(tables("--format", "tsv"))}
    assert found["11.00"]["trained_on"] == "ptb len10_nopunct acl2020"
    assert (found["12.00"]["imported"], found["13.00"]["split"]) == ("true", "dev")
    comparable = [run.name for run in tmp_path.iterdir() if published_scores(read_record(run))]
    assert comparable == ["native"]


def test_a_run_on_text_alone_is_accounted_for(tmp_path, tables):
    invent(tmp_path / "a")
    invent(tmp_path / "text", f1=None, dev={"perplexity": 123.0})
    assert "no gold trees and so no F1: text (dev perplexity 123.00)" in tables()


def test_supervised_rows_stand_apart_and_are_never_bold(tmp_path, tables):
    def add(model, f1, kind, **variant):
        group = {"group": f"{model}{f1}", "variant": variant}
        invent(tmp_path / str(f1), model, f1, dataset="own", kind=kind, **group)

    add("lbranch", 10.0, "baseline")
    add("ubound", 80.0, "oracle")
    add("collins", 90.0, "supervised", train_trees=100)
    add("collins", 60.0, "supervised", train_trees=30)
    add("collins", 50.0, "unsupervised", teacher=["CCM", "CCL"])
    assert [(label, cells[1]) for label, cells in rows(tables()).items()] == [
        ("collins (teacher=CCM + CCL) §", "**50.00**"),
        ("Left-branching", "10.00"),
        ("Upper bound", "80.00"),
        ("*Supervised*", ""),
        ("collins (train_trees=30) §", "60.00"),
        ("collins (train_trees=100) §", "90.00"),
    ]


def test_rows_metrics_and_names_can_be_chosen(tmp_path, tables):
    invent(tmp_path / "a", "ccm", 50.0)
    invent(tmp_path / "b", "lbranch", 10.0)
    for size in 8, 16:
        invent(tmp_path / f"c{size}", "npcfg", size, options={"model.size": size, "model.lr": 1})
    text = tables(
        *("--rows", "lbranch, npcfg:size=16", "--metrics", "evalb", "--length", "all"),
        *("--name", "npcfg", "Ours"),
    )
    assert {label: cells[:2] for label, cells in rows(text).items()} == {
        "Left-branching": ["1", "10.00"],
        "Ours": ["1", "**16.00**"],
    }
    assert "Ours is Neural PCFG (size=16, lr=1)." in text
    assert "length ≤ 10" not in text
    assert "npcfg:size=8:lr=1, npcfg:size=16" in refusal("tables", tmp_path, "--name", "npcfg", "x")
    assert "no row 'cpcfg'" in refusal("tables", tmp_path, "--rows", "ccm,cpcfg")
    assert "no metric 'f1'" in refusal("tables", tmp_path, "--metrics", "f1")


def test_the_literatures_columns(tmp_path, tables):
    for seed, trees in enumerate([RIGHT, LEFT, RIGHT]):
        results = {"perplexity": 200.0 + seed}
        invent_from_trees(tmp_path / str(seed), GOLD, trees, results=results, seed=seed)
    text = tables("--metrics", "kim2019,kim2019_max,self_f1,perplexity,recall")
    assert "| seeds | kim2019 | max | self-F1 | perplexity | NP | VP |" in " ".join(text.split())
    # The two trees share no span, so one pair in three agrees.
    expected = ["3", "**55.56 ± 19.25**", "**66.67**", "33.33", "201.00", "**50.00**", "**66.67**"]
    assert rows(text, section=1)["PRPN"][:7] == expected
    assert rows(text, section=0)["PRPN"][3:7] == [""] * 4

    # Of all these, only self-F1 needs more than metrics.json and config.yaml.
    for path in tmp_path.glob("*/test.*"):
        path.unlink()
    text = tables("--metrics", "kim2019,kim2019_max,self_f1,perplexity,recall")
    assert rows(text, section=1)["PRPN"][:7] == [*expected[:3], "–", *expected[4:]]
    assert "self-F1 needs each seed's trees" in text


def test_a_model_without_a_seed_competes_for_the_maximum(tmp_path, tables):
    invent(tmp_path / "a", "ccm", 50.0, uses_seed=False)
    invent(tmp_path / "b", "prpn", 20.0)
    found = rows(tables("--metrics", "kim2019_max"))
    assert (found["CCM"][1], found["PRPN"][1]) == ("**50.00**", "20.00")


def test_a_stored_run_that_copied_gold_is_never_bold(tmp_path, tables):
    invent(tmp_path / "honest", "ccm", 30.0)
    copied = invent(tmp_path / "copied", "ccm", 90.0, options={"model._target_": None})
    metrics = json.loads((copied / "metrics.json").read_bytes()) | {"format": 1}
    del metrics["title"], metrics["kind"]
    (copied / "metrics.json").write_text(json.dumps(metrics))
    found = rows(tables())
    assert (found["CCM"][1], found[r"CCM (\_target\_=null)"][1]) == ("**30.00**", "90.00")


def test_a_column_for_each_dataset_and_their_mean(tmp_path, tables):
    for dataset, f1 in ("a", 10.0), ("b", 40.0):
        invent(tmp_path / f"ccm{f1}", "ccm", f1, dataset=dataset)
        for seed in 1, 2:
            invent(tmp_path / f"prpn{f1}{seed}", "prpn", 20.0 + seed, dataset=dataset, seed=seed)
    invent(tmp_path / "ccl", "ccl", 5.0, dataset="b")
    assert rows(tables("--by-dataset")) == {
        "PRPN": ["2", "**21.50 ± 0.71**", "21.50 ± 0.71", "21.50"],
        "CCL": ["1", "–", "5.00", "–"],
        "CCM": ["1", "10.00", "**40.00**", "**25.00**"],
    }
    found = records(tables("--by-dataset", "--format", "tsv"))
    means = {each["model"]: each["f1"] for each in found if each["dataset"] == "mean"}
    assert (len(found), means) == (7, {"prpn": "21.50", "ccm": "25.00"})

    invent(tmp_path / "other", "ccm", 1.0, dataset="b", test_digest="f" * 12)
    assert rows(tables("--by-dataset"))["CCM"][-1] == "–"
