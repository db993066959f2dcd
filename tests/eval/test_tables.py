import json
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from tests.eval.commands import records, rows
from tests.eval.invented_runs import invent, unfinish
from tests.helpers import ROOT, cli, error_line
from treebench import experiment
from treebench.commands.tables import main
from treebench.config import compose
from treebench.eval.results.published import published_scores
from treebench.eval.results.systems import read_runs
from treebench.store.formats import write_yaml
from treebench.store.record import read_record
from treebench.support.errors import TreebenchError
from treebench.sweeps.search.journal import Trial, write_journal

AWKWARD = r"my_set 100% R&D #1 $x$ {a} ~^\ | <b>*c*</b> [d] é 日本語"
CUT = {"budget_cut": True, "stopped_by": "max_minutes", "epochs": 2.5}


def test_real_runs_give_their_own_scores(tmp_path, tables):
    overrides = ["model=rbranch", "setting=len40_punct", f"runs={tmp_path}"]
    experiment.run(config := compose(overrides))
    metrics = json.loads((config.folder / "metrics.json").read_bytes())
    experiment.run(compose([*overrides, "seed=2"]))
    experiment.run(compose([*overrides, "limit_eval=5"]))
    found = records(tables("--format", "tsv"))
    assert len(found) == 10
    for each in found:
        for part, column in ("raw", "f1"), ("postprocessed", "f1_postprocessed"):
            assert each[column] == f"{metrics['test'][part][each['test']][each['metric']]:.2f}"
        assert (each["seeds"], each["sd"], each["synthetic"]) == ("1", "", "true")
    text = tables()
    assert "demo (synthetic)" in text
    assert "limit_eval keeps only a part" in text
    assert "models that use none: 1" in text


def test_seeds_are_averaged_and_the_best_is_bold(tmp_path, tables):
    for seed, f1 in enumerate([10.0, 20.0, 30.0]):
        invent(tmp_path / f"prpn{seed}", f1=f1, post=f1 + 5, seed=seed)
    invent(tmp_path / "ccl", "ccl", None, post=40.0)
    invent(tmp_path / "ccm", "ccm", 20.001, post=1.0)
    invent(tmp_path / "ubound", "ubound", 90.0, setting="len40_punct")
    table = rows(tables())
    assert table["PRPN"][12:14] == ["3", "**20.00 ± 10.00** (25.00 ± 10.00)"]
    assert table["CCL"][12:14] == ["1", "(**40.00**)"]
    assert table["CCM"][13] == "**20.00** (1.00)"
    assert table["Upper bound"][13] == "90.00"
    assert table["PRPN"][:2] == table["URNNG"][12:14] == ["", "–"]


def test_tsv_starts_with_the_papers_columns(tmp_path, tables):
    invent(tmp_path / "a", "ccm", 25.0)
    header = (ROOT / "eval/results/paper_tables.tsv").read_text(encoding="utf-8").splitlines()[0]
    text = tables("--format", "tsv", "--paper")
    assert text.startswith(header + "\t")
    assert text.splitlines()[1].startswith("ktb\tlen10_nopunct\tccm\tlen10\tmicro\t25.00\t\t\t\t")
    assert records(text)[0]["paper_f1"] == "24.69"


def test_the_paper_is_shown_only_where_it_is_comparable(tmp_path, tables):
    invent(tmp_path / "a", "ccm", 25.0)
    invent(tmp_path / "words", "ccm", 5.0, options={"model.input": "words"})
    assert "24.69" not in tables()
    text = tables("--paper")
    assert "24.69" in text
    assert rows(text)["*minus the paper's*"][1] == "+0.31"
    assert text.count("minus the paper's") == 2  # Once for each test length: not for the ablation.
    assert "cannot be compared" not in text
    shutil.rmtree(tmp_path / "words")
    for dataset, size, warns in ("ktb", 3696, True), ("ptb", 200, True), ("ptb", 2416, False):
        timing = {"parse_sentences": size}
        invent(tmp_path / "a", "ccm", dataset=dataset, timing=timing, test_digest="0" * 12)
        text = tables("--paper")
        assert ("cannot be compared" in text) == warns
        assert ("*in the paper*" in text) == ("the paper's Table" in text) == (not warns)
        assert bool(published_scores(read_record(tmp_path / "a"))) == (not warns)
    for change in {"protocol": "corrected"}, {"dataset": "craft"}:
        invent(tmp_path / "a", "ccm", 25.0, **change)
        assert list(rows(tables("--paper"))) == ["CCM"]


def test_other_models_join_the_table_marked(tmp_path, tables):
    for model in "mine", "cpcfg", "npcfg":
        invent(tmp_path / model, model)
    text = tables()
    assert list(rows(text))[4:9] == [
        "CCM",
        "Compound PCFG §",
        "mine §",
        "Neural PCFG §",
        "Left-branching",
    ]
    assert "§ Not in the paper" in text


@pytest.mark.parametrize("model", ["upparse", "feature_ccm", "depth_pcfg", "udop"])
def test_models_that_the_paper_only_names_are_marked_too(tmp_path, tables, model):
    invent(tmp_path / model, model, title="Cited")
    text = tables("--paper")
    assert "Cited §" in rows(text) and "Li et al. (2020) did not run this model" in text


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"options": {"model.hidden": 8}}, "PRPN (hidden=8)"),
        ({"options": {"trainer.max_steps": 8}}, "PRPN (max_steps=8)"),
        ({"options": {"dataset.split_seed": 7}}, "PRPN (dataset.split_seed=7)"),
        ({"options": {"dataset.text": "/a/wiki.txt"}}, "PRPN (dataset.text=wiki.txt)"),
        ({"group": "abc"}, "PRPN (group abc)"),
        ({"test_digest": "f" * 12}, "len10_nopunct (test:ffffffffffff rules:1)"),
        ({"protocol": "corrected"}, "ktb, corrected protocol"),
    ],
)
def test_runs_that_differ_in_more_than_seed_are_kept_apart(tmp_path, tables, change, shown):
    invent(tmp_path / "a", f1=10.0)
    invent(tmp_path / "b", f1=20.0, seed=2, **change)
    assert shown in tables()
    found = records(tables("--format", "tsv"))
    assert {(each["f1"], each["seeds"]) for each in found} == {("10.00", "1"), ("20.00", "1")}


def test_vectors_are_shown_and_keep_runs_apart(tmp_path, tables):
    for seed, (name, digest) in enumerate([("elmo", "a1"), ("elmo", "b2"), ("random", None)]):
        notes = {"vectors": {"name": name, "digest": digest}}
        invent(tmp_path / str(seed), "diora", seed=seed, training={"notes": notes})
    assert [label for label in rows(tables()) if "DIORA" in label] == [
        "DIORA (vectors=random)",
        "DIORA (vectors=elmo, digest a1)",
        "DIORA (vectors=elmo, digest b2)",
    ]


def test_a_seed_in_two_folders_counts_once(tmp_path, tables):
    invent(tmp_path / "a", f1=10.0)
    invent(tmp_path / "b", f1=11.0)
    invent(tmp_path / "c", f1=20.0, seed=2)
    (tmp_path / "loop").symlink_to(tmp_path)
    text = tables()
    assert rows(text)["PRPN"][:2] == ["2", "**15.00 ± 7.07**"]
    assert text.count("Left out") == 1
    assert "repeats a, though its scores differ: b" in text


def test_a_cut_budget_is_stated(tmp_path, tables):
    invent(tmp_path / "a", options={"trainer.max_minutes": 10}, training=CUT)
    text = tables()
    assert rows(text)["PRPN (max_minutes=10)"][0] == "1†"
    assert "max_minutes=10 cut training short at epoch 2.5" in text


def test_tuned_runs_share_a_row_even_after_a_move(tmp_path, tables):
    for lr in 0.1, 0.2:
        best = {"name": "prpn", "model": {"decoder": "left", "lr": lr}}
        write_yaml(tmp_path / f"tuning{lr}/best.yaml", best)
        write_journal(tmp_path / f"tuning{lr}", [Trial(0, "search", {"lr": lr}, "finished", 9.0)])
    tuned = {"tuned": "/gone/best.yaml", "model.lr": 0.1}
    invent(tmp_path / "a", options=tuned)
    invent(tmp_path / "b", options=tuned | {"model.lr": 0.2}, setting="len40_nopunct")
    invent(tmp_path / "c", options=tuned | {"model.decoder": "left"})
    invent(tmp_path / "d", options=tuned | {"model.lr": 7}, setting="len40_punct")
    text = tables()
    assert rows(text)["PRPN (tuned, lr=7)"][::6] == ["", "", "1"]
    assert rows(text)["PRPN (tuned)"][::6] == ["1", "1", ""]
    assert rows(text)["PRPN (tuned, decoder=left)"][::6] == ["1", "", ""]
    assert "tuned to lr=0.2" in text


def test_unfinished_runs_are_marked_and_trials_are_not_runs(tmp_path, tables):
    invent(tmp_path / "a")
    unfinish(invent(tmp_path / "b", seed=2))
    unfinish(invent(tmp_path / "big", options={"model.hidden": 9}))
    failed = unfinish(invent(tmp_path / "c", "urnng"))
    (failed / "failure.txt").write_text("training diverged\n")
    unfinish(invent(tmp_path / "tuning/trials/000", "diora"))
    (tmp_path / "tuning/trials.jsonl").touch()
    (unfinish(invent(tmp_path / "trial", "diora")) / "trial.json").touch()
    (tmp_path / "config.yaml").write_text("of: another program\n")
    text = tables()
    seeds = {label: cells[0] for label, cells in rows(text).items() if cells[0]}
    assert seeds == {"PRPN": "1‡", "PRPN (other options)": "0‡", "URNNG": "0‡"}
    assert "seed 2 (b) is unfinished" in text
    assert "seed 1 (c) failed: training diverged" in text


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("metrics.json", lambda text: text[:50], "damaged JSON"),
        ("metrics.json", lambda text: text.replace('"group"', '"g"'), "'group' is missing"),
        ("metrics.json", lambda text: text.replace("30.0", "NaN"), "finite number"),
        ("metrics.json", lambda text: text.replace('"format": 2', '"format": 9'), "upgrade"),
        ("metrics.json", lambda text: "", "damaged JSON"),
        ("metrics.json", lambda text: '{"format": 1}', "'signature' is missing"),
        ("metrics.json", lambda text: text.replace("30.0", "300.0"), "not a percentage"),
        ("metrics.json", lambda text: text.replace('"micro"', '"mini"'), "there are no scores"),
        ("metrics.json", lambda text: text.replace("|test:", "|"), "not a signature"),
        ("metrics.json", lambda text: text.replace('"acl2020"', '"acl"'), "unknown protocol"),
        ("metrics.json", lambda text: json.dumps(json.loads(text) | {"test": 3}), "is wrong"),
        ("config.yaml", lambda text: text + "\n: [", "bad YAML"),
    ],
)
def test_a_damaged_run_is_named_and_costs_only_itself(tmp_path, capsys, name, spoil, cause):
    invent(tmp_path / "sound", "ccm", 12.0)
    path = invent(tmp_path / "bad") / name
    path.write_text(spoil(path.read_text()))
    line = r":\d+" if cause == "bad YAML" else ""
    with pytest.raises(TreebenchError, match=f"bad/{name}{line}: .*{cause}"):
        main([str(tmp_path)])
    text = capsys.readouterr().out
    assert "12.00" in text
    assert f"Damaged, so left out: bad/{name}" in text


def test_files_saved_on_windows_and_metrics_alone_are_read(tmp_path):
    for path in invent(tmp_path / "a", f1=12.0).iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (invent(tmp_path / "b", f1=13.0, seed=2) / "config.yaml").unlink()
    found = read_runs(tmp_path)
    assert [run.f1("raw", "all", "micro") for run in found.systems[0].runs] == [12, 13]
    assert not found.notes


def test_no_runs_is_an_error(tmp_path):
    assert "holds no run" in error_line(cli("tables", tmp_path))
    assert "no such folder" in error_line(cli("tables", tmp_path / "nowhere"))


def test_neither_torch_nor_hydra_is_loaded(tmp_path):
    invent(tmp_path / "a")
    code = (
        "import sys; from treebench.cli import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'torch', 'hydra', 'matplotlib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, "tables", tmp_path], check=True)


def test_names_stay_text_in_markdown_and_tsv(tmp_path, tables):
    invent(tmp_path / "a, b 日本", AWKWARD, dataset=AWKWARD, options={"model.x": "a\tb\nc"})
    tokens = MarkdownIt().enable("table").parse(tables())
    plain = [t.children[0].content for t in tokens if t.children and len(t.children) == 1]
    assert f"{AWKWARD}, acl2020 protocol" in plain
    assert f"{AWKWARD} (x=a b c) §" in plain
    record = records(tables("--format", "tsv"))[0]
    assert (record["dataset"], record["options"]) == (AWKWARD, "x=a\tb\nc")


@pytest.mark.parametrize("name", ["=SUM(A1)", "+1", "-1+2", "@a", " =1", "\t=1", "\r=1", "＝1"])
def test_tsv_holds_no_formula(tmp_path, tables, name):
    notes = {"vectors": {"name": name, "digest": name}}
    invent(tmp_path / "a", name, dataset=name, training={"notes": notes}, source=name)
    record = records(tables("--format", "tsv"))[0]
    for column in "dataset", "model", "vectors", "vectors_digest", "label", "source":
        assert record[column].startswith("'" + name.replace("\r", "\n"))
    assert record["f1"] == "30.00"


def test_a_folder_name_need_not_be_utf_8(tmp_path, tables):
    unfinish(invent(tmp_path / "caf\udce9"))
    assert "(caf?) is unfinished" in tables()


def has_latex():
    if not (shutil.which("pdflatex") and shutil.which("kpsewhich")):
        return False
    return subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode == 0


@pytest.mark.slow
@pytest.mark.skipif(not has_latex(), reason="needs pdflatex and booktabs")
def test_latex_compiles_within_the_page(tmp_path, tables):
    for seed in 1, 2:
        budget = {"trainer.max_minutes": 1}
        invent(tmp_path / f"a{seed}", post=5.0, seed=seed, options=budget, training=CUT)
    for model in "urnng", "diora", "ccl", "ccm", "npcfg", "cpcfg", "lbranch", "rbranch", "ubound":
        for setting in "len10_nopunct", "len40_nopunct", "len40_punct":
            invent(tmp_path / model / setting, model, 9.0, post=9.0, setting=setting)
    invent(tmp_path / "b", "[mine]", dataset=AWKWARD)
    unfinish(invent(tmp_path / "ð_%", "*mine", dataset=AWKWARD))
    invent(tmp_path / "c", limit_eval=5)
    invent(tmp_path / "d", "collins", kind="supervised")
    text = tables("--format", "latex", "--paper") + tables("--format", "latex", "--by-dataset")
    text += tables("--format", "latex")
    assert r"my\_set 100\% R\&D" in text
    assert r"\treebenchtext{日本語}{(U+65E5)(U+672C)(U+8A9E)}" in text
    assert r"\textbf{30.00}{\scriptsize$\pm$0.00}" in text
    (tmp_path / "tables.tex").write_text(text, encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\listoftables\input{tables}\end{document}"
    )
    for _ in range(2):  # The second pass reads the captions back.
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert result.returncode == 0, result.stdout
    assert "Overfull" not in result.stdout.split("tables.tex")[1]
    assert "too large" not in result.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
