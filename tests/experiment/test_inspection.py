"""What a run says of new sentences beside their trees, in Python and as JSON."""

import json
import math

import pytest

import treebench
from tests.helpers import (
    DATA,
    call,
    error_line,
    needs_data,
    saved_in,
    small_overrides,
    succeed,
    write_bank,
)
from treebench.data.trees.brackets import parse_tree
from treebench.store.record import read_record

WORDS = ["The", "dog", ",", "saw", "a", "cat", "."]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    bank = write_bank(folder / "bank")
    return {
        model: treebench.train(
            model,
            "custom",
            "len40_nopunct",
            root=bank,
            overrides=[*small_overrides(model)[1:], f"runs={folder}", *more],
        )
        for model, more in [
            ("npcfg", ["trainer.max_epochs=1"]),
            ("prpn", ["trainer.max_epochs=1"]),
            ("rbranch", []),
        ]
    }


def as_json(run, project, *flags):
    (project / "in.txt").write_text(f"{' '.join(WORDS)}\n\n")
    first, blank = succeed(
        "parse", run.folder, "in.txt", "--format=json", *flags
    ).stdout.splitlines()
    assert json.loads(blank) == {"words": [], "tree": None}
    return json.loads(first)


@pytest.mark.parametrize("model", ["npcfg", "prpn"])
def test_log_probabilities_give_the_recorded_perplexity(model, runs):
    run = runs[model]
    sentences = [line.split() for line in (run.folder / "test.forms").read_text().splitlines()]
    # As in the papers, the end of each sentence counts as a token.
    tokens = sum(len(words) + 1 for words in sentences)
    perplexity = math.exp(-sum(run.log_probabilities(sentences)) / tokens)
    assert perplexity == pytest.approx(run.metrics["test"]["perplexity"], rel=1e-4)


def test_marginals_count_the_users_tokens_and_add_up_to_a_tree(runs, project):
    [marginals] = runs["npcfg"].span_marginals([WORDS])
    # Five words have four brackets, and no bracket but the root begins or ends at a mark.
    assert sum(marginals.values()) == pytest.approx(4, abs=1e-4)
    assert marginals.pop((0, 7)) == pytest.approx(1, abs=1e-4)
    assert all({WORDS[start], WORDS[end - 1]}.isdisjoint(",.") for start, end in marginals)
    line = as_json(runs["npcfg"], project)
    assert line["words"] == list(parse_tree(line["induced_tree"]).words) == WORDS
    assert line["log_probability"] == pytest.approx(runs["npcfg"].log_probabilities([WORDS])[0])
    assert {(start, end): p for start, end, p in line["span_marginals"]}[0, 2] == marginals[0, 2]


def test_surprisals_and_distances_are_by_token(runs, project):
    line = as_json(runs["prpn"], project)
    for field in "surprisals", "distances":
        assert [value is None for value in line[field]] == [word in ",." for word in WORDS]
    assert 0 < sum(filter(None, line["surprisals"])) <= -line["log_probability"] + 1e-4


def test_what_a_model_lacks_is_left_out_unless_it_is_asked_for(runs, project):
    run = runs["rbranch"]
    assert as_json(run, project).keys() == {"words", "tree"}
    asked = call("parse", run.folder, "in.txt", "--format=json", "--fields=surprisals")
    assert "rbranch has no word surprisals" in error_line(asked)
    with pytest.raises(treebench.TreebenchError, match="rbranch has no sentence probabilities"):
        run.log_probabilities([WORDS])
    with pytest.raises(treebench.TreebenchError, match="prpn has no span marginals"):
        runs["prpn"].span_marginals([WORDS])


def test_running_text_is_split(runs, project):
    (project / "raw.txt").write_text("The dog slept. It woke, and ran.\n")
    printed = succeed("parse", runs["rbranch"].folder, "raw.txt").stdout
    sentences = [" ".join(parse_tree(line).words) for line in printed.splitlines()]
    assert sentences == ["The dog slept .", "It woke , and ran ."]
    (project / "good.txt").write_text("Mr. Smith paid 1,500.25 in the U.S. .\n")
    assert not succeed("parse", runs["rbranch"].folder, "good.txt").stderr


@needs_data
@pytest.mark.parametrize("setting", ["len40_nopunct", "len40_punct"])
def test_parsing_a_runs_own_test_sentences_gives_its_recorded_score(setting, project):
    """The possessive apostrophe is a word in this treebank, and looks like a mark."""
    data = ["dataset=wsj_sample", f"dataset.root={DATA / 'wsj_sample'}", f"setting={setting}"]
    folder = saved_in(succeed("run", "model=ccl", *data))
    assert " ' " in (folder / "test.forms").read_text()
    (project / "parsed").write_text(succeed("parse", folder, folder / "test.forms").stdout)
    scores = json.loads(succeed("score", folder, "parsed", "--ignore-words", "--json").stdout)
    test = read_record(folder).test
    assert scores == (test.raw or test.postprocessed)


def test_text_alone_trains_and_parses_and_has_no_f1(project):
    (project / "text.txt").write_text("the dog saw a cat .\na cat slept .\n" * 20)
    result = succeed(
        "run",
        *small_overrides("npcfg"),
        "dataset=custom",
        "dataset.text=text.txt",
        "trainer.max_epochs=1",
    )
    assert "no F1" in result.stdout and "dev perplexity" in result.stdout
    [tree] = treebench.load_run(saved_in(result)).parse([["the", "cat", "slept"]])
    assert tree.leaves() == ["the", "cat", "slept"]
    evaluated = read_record(saved_in(succeed("evaluate", saved_in(result), "dataset=demo")))
    assert evaluated.test.raw["all"]["micro"] > 0
