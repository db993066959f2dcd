"""Everything that needs a GPU, in parts of under ten minutes each.

    python -m benchmarks.gpu [PART …]

Each part adds its findings to the record, so the parts can be separate jobs. The command ends
by printing the record as the table for docs/gpu.md. It needs no treebank and no network.
"""

import argparse
import dataclasses
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from tabulate import tabulate
from torch.profiler import DeviceType, profile

from treebench.config import compose
from treebench.config.models import shipped_class, shipped_models
from treebench.doctor.examination import made_up_text, shrunk
from treebench.doctor.speed import measure_speed
from treebench.parsers.shared.neural.device import (
    choose_device,
    computing,
    device_name,
    release_memory,
)
from treebench.parsers.shared.neural.model import Position
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.parsers.shared.neural.trainer import Trainer
from treebench.support.errors import TreebenchError
from treebench.support.files import write_json

ROOT = Path(__file__).resolve().parent.parent
PART_S = 570
Findings = dict[str, Any]


def _command(*arguments: str) -> Findings:
    try:
        done = subprocess.run(
            [sys.executable, "-m", *arguments],
            cwd=ROOT,
            capture_output=True,
            text=True,
            timeout=PART_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return {"passed": False, "output": [f"stopped after {PART_S} s"]}
    lines = done.stdout.splitlines() + (done.stderr.splitlines()[-1:] if done.returncode else [])
    return {"passed": done.returncode == 0, "output": lines[-60:]}


def doctor(given: argparse.Namespace) -> Findings:
    models = f"model={','.join(given.models)}"
    return _command("treebench", "doctor", "--small", f"device={given.device}", models)


def tests(given: argparse.Namespace) -> Findings:
    return _command("pytest", "-q", "-m", "gpu")


def _by_model(given: argparse.Namespace, work: Callable[[str, Any], Findings]) -> Findings:
    """Each model's findings, or why it has none. No model is begun near the end of the part."""
    deadline, found = time.monotonic() + 0.8 * PART_S, {}
    for model in given.models:
        config = compose([f"model={model}", f"device={given.device}"])
        try:
            if time.monotonic() > deadline:
                raise TreebenchError("the part ran out of time; name this model with --models")
            found[model] = work(model, (shrunk(config) if given.small else config).build_parser())
        except TreebenchError as error:
            found[model] = {"error": str(error)}
        release_memory(choose_device(given.device))
    return found


def speed(given: argparse.Namespace) -> Findings:
    text = made_up_text(given.max_length)
    return _by_model(
        given, lambda name, parser: dataclasses.asdict(measure_speed(name, parser, text))
    )


def profiles(given: argparse.Namespace) -> Findings:
    """One step on sentences of half the greatest length: its kernels, and where its time goes."""
    text = made_up_text(given.max_length)
    sentences = [each for each in text if len(each) == given.max_length // 2]

    def of_step(name: str, parser: NeuralParser[Any]) -> Findings:
        parser.initialise(text)
        batch = [sentences[i] for i in max(parser.batches(sentences, 0, random.Random(0)), key=len)]
        with computing(parser.runtime):
            trainer = Trainer(parser)
            for _ in range(3):  # The first steps allocate memory. The last is the one timed.
                started = time.perf_counter()
                trainer.step(batch, Position(0, 0.5))
                if parser.device.type == "cuda":
                    torch.cuda.synchronize(parser.device)
                step_us = 1e6 * (time.perf_counter() - started)
            with profile() as profiler:
                trainer.step(batch, Position(0, 0.5))
        events = profiler.key_averages()
        if parser.device.type == "cuda":
            costs = {
                e: e.self_device_time_total for e in events if e.device_type == DeviceType.CUDA
            }
        else:
            costs = {e: e.self_cpu_time_total for e in events}
        total, costliest = sum(costs.values()), sorted(costs, key=costs.get, reverse=True)[:8]
        return {
            "kernels": sum(each.count for each in costs),
            "busy": total / step_us,
            "shares": {each.key[:80]: costs[each] / total for each in costliest},
        }

    return _by_model(given, of_step)


PARTS = {"doctor": doctor, "tests": tests, "speed": speed, "profile": profiles}


def table(record: dict[str, Any]) -> Iterator[str]:
    sizes = "small" if record["small"] else "published"
    yield f"{record['device']}, torch {record['torch']}, at the {sizes} sizes."
    for part in "doctor", "tests":
        if part in record:
            yield f"{part}: {'passed' if record[part]['passed'] else 'FAILED'}."
    rows = []
    for model in record.get("speed", {}) | record.get("profile", {}):
        found = record.get("speed", {}).get(model, {}) | record.get("profile", {}).get(model, {})
        keys = "sentences_per_s", "peak_gb", "hours", "kernels", "busy", "error"
        rows.append([model, *map(found.get, keys)])
    headers = "model", "sentences/s", "peak GB", "hours", "kernels in a step", "busy", "error"
    yield "\n" + tabulate(rows, headers, "pipe", ("", ",.0f", ".1f", ".2f", ",", ".0%", ""))


def main(arguments: list[str]) -> int:
    neural = [m for m in shipped_models() if issubclass(shipped_class(m) or object, NeuralParser)]
    options = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    options.add_argument("parts", nargs="*", metavar="PART", help=f"default: {', '.join(PARTS)}")
    options.add_argument("--record", type=Path, default=ROOT / "results" / "gpu.json")
    options.add_argument("--device", default="cuda")
    options.add_argument("--models", type=lambda text: text.split(","), default=neural)
    options.add_argument("--max-length", type=int, default=40)
    options.add_argument("--small", action="store_true", help="shrink the models, to try this out")
    given = options.parse_args(arguments)
    if unknown := set(given.parts) - PARTS.keys():
        options.error(f"there is no part {min(unknown)!r}")
    machine = {"device": device_name(choose_device(given.device)), "torch": torch.__version__}
    machine |= {"small": given.small, "max_length": given.max_length}
    record = json.loads(given.record.read_bytes()) if given.record.exists() else machine
    if not machine.items() <= record.items():
        raise TreebenchError(
            f"{given.record} is of another machine or size; choose another --record"
        )
    for part in given.parts or PARTS:
        print(f"running {part}", file=sys.stderr)
        record[part] = record.get(part, {}) | PARTS[part](given)
        write_json(given.record, record)
    print("\n".join(table(record)))
    by_model = [*record.get("speed", {}).values(), *record.get("profile", {}).values()]
    failed = [part for part in ("doctor", "tests") if not record.get(part, {}).get("passed", True)]
    return 1 if failed or any("error" in each for each in by_model) else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except TreebenchError as error:
        sys.exit(str(error))
