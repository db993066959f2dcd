"""Run folders with invented results, copied from a real run so that their format stays true."""

import copy
import json
import tempfile
from functools import cache
from pathlib import Path

from treebench import experiment
from treebench.config import compose, digest
from treebench.data.trees.brackets import parse_tree
from treebench.eval.diagnostics.recall import label_recall
from treebench.eval.metrics import METRICS
from treebench.eval.scores import score
from treebench.eval.signature import Signature, digest_trees
from treebench.store import migrate
from treebench.store.formats import read_yaml, write_yaml
from treebench.support.files import write_lines

KEYAKI_TESTS = {
    "len10_nopunct": "38ef9234e206",
    "len40_nopunct": "51bfb0827b62",
    "len40_punct": "f0a4ad532358",
}


@cache
def _real_run():
    with tempfile.TemporaryDirectory() as folder:
        experiment.run(compose(["model=lbranch", f"out={folder}"]))
        metrics = json.loads((Path(folder) / "metrics.json").read_bytes())
        return metrics, read_yaml(Path(folder) / "config.yaml")


def flat_scores(f1):
    return {length: dict.fromkeys(METRICS, f1) for length in ("len10", "all")} if f1 else None


def invent(folder, model="prpn", f1=30.0, *, post=None, seed=1, options=None, **changes):
    """A finished run on Keyaki. `options` go into its config, and `changes` into its metrics."""
    metrics, config = copy.deepcopy(_real_run())
    options = options or {}
    setting = changes.pop("setting", "len40_punct" if post else "len10_nopunct")
    dataset, protocol = changes.pop("dataset", "ktb"), changes.pop("protocol", "acl2020")
    config |= {"seed": seed, "protocol": protocol, "model": {"name": model, "hidden": 400}}
    config["dataset"] |= {"name": dataset, "layout": "keyaki"}
    config["setting"] = {"max_length": int(setting[3:5]), "punctuation": "_punct" in setting}
    for key, value in options.items():
        section, _, name = key.rpartition(".")
        (config[section] if section else config)[name] = value
    title, kind = migrate.data_facts({}, model).values()
    test_digest = changes.pop("test_digest", KEYAKI_TESTS[setting])
    metrics |= {
        "format": 2,
        "model": model,
        "title": title,
        "kind": kind,
        "dataset": dataset,
        "setting": setting,
        "protocol": protocol,
        "seed": seed,
        "signature": str(Signature(protocol, setting, test_digest)),
        "test": {"raw": flat_scores(f1), "postprocessed": flat_scores(post)},
        "group": digest([model, dataset, setting, protocol, options])[:12],
        "variant": {k: v for k, v in options.items() if k.startswith(("model.", "trainer."))},
        "uses_seed": True,
        "synthetic": False,
    }
    for key, value in changes.items():
        is_part = isinstance(metrics.get(key), dict) and key != "test"
        metrics[key] = metrics[key] | value if is_part else value
    write_yaml(folder / "config.yaml", config)
    (folder / "metrics.json").write_text(json.dumps(metrics), encoding="utf-8")
    return folder


def invent_from_trees(folder, gold, predicted, protocol="acl2020", results=None, **changes):
    """Such a run with these trees, given as text, and their true scores."""
    gold, predicted = list(map(parse_tree, gold)), list(map(parse_tree, predicted))
    write_lines(folder / "test.gold", gold)
    write_lines(folder / "test.pred", predicted)
    test = {
        "raw": score(gold, predicted, protocol),
        "postprocessed": None,
        "label_recall": label_recall(gold, predicted, protocol),
        **(results or {}),
    }
    return invent(folder, test=test, test_digest=digest_trees(gold), protocol=protocol, **changes)


def unfinish(folder):
    (folder / "metrics.json").unlink()
    return folder
