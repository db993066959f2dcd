"""`treebench tables` on 2,000 runs, from a cold start, beside merely loading their files."""

import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import Figure, command_cost
from treebench import experiment
from treebench.config import compose, digest
from treebench.store.formats import read_yaml, write_yaml

SYSTEMS, SEEDS = 400, 5

_LOAD = """
import json, pathlib, sys, yaml
for folder in pathlib.Path(sys.argv[1]).iterdir():
    json.loads((folder / "metrics.json").read_bytes())
    yaml.safe_load((folder / "config.yaml").read_bytes())
"""


def write_runs(root: Path, template: Path) -> None:
    """Copies of one run, as the seeds of systems that differ in an option."""
    experiment.run(compose(["model=ccm", "model.iterations=1", f"out={template}"]))
    record = json.loads((template / "metrics.json").read_bytes()) | {"uses_seed": True}
    config = read_yaml(template / "config.yaml")
    for system in range(SYSTEMS):
        own = {"group": digest(system)[:12], "variant": {"model.iterations": system}}
        for seed in range(SEEDS):
            folder = root / f"{system}_{seed}"
            model = config["model"] | {"iterations": system}
            write_yaml(folder / "config.yaml", config | {"seed": seed, "model": model})
            (folder / "metrics.json").write_text(json.dumps(record | own | {"seed": seed}))
            for name in "test.gold", "test.pred":
                shutil.copy(template / name, folder)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        write_runs(root := Path(name, "runs"), Path(name, "template"))
        commands = {
            "json and PyYAML, only loading the files": ("-c", _LOAD, root),
            "`tables`": ("-m", "treebench", "tables", root),
        }
        costs = {work: command_cost(*command)[0] for work, command in commands.items()}
    runs = SYSTEMS * SEEDS
    return [
        Figure(work, "runs", runs / seconds, note=f"{runs:,} runs in {seconds:.1f} s")
        for work, seconds in costs.items()
    ]
