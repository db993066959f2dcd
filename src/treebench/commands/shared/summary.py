"""The small table at the end of a run."""

from collections.abc import Iterator
from pathlib import Path

from treebench.commands.shared.columns import aligned
from treebench.eval.results.published import published_scores
from treebench.eval.scores import LENGTHS
from treebench.store.record import RunRecord
from treebench.store.run_folder import TEXT_TREES_FILE
from treebench.support.files import shown

_PARTS = {"raw": "this run", "postprocessed": "post-processed"}


def summary(record: RunRecord, folder: Path) -> str:
    dataset = f"{record.dataset} (synthetic)" if record.synthetic else record.dataset
    dataset += " dev" if record.split == "dev" else ""
    heading = f"{record.model} on {dataset}, {record.setting}, seed {record.seed}"
    if origin := record.trained_on:
        heading += f"; trained on {origin.dataset}, {origin.setting}"
    lines = [heading, "", *_scores(record), "", *_remarks(record)]
    return "\n".join([*lines, f"signature {record.signature}", f"saved in {shown(folder)}"])


def _scores(record: RunRecord) -> list[str]:
    parts = {part: scores for part in _PARTS if (scores := getattr(record.test, part))}
    if not parts:
        return [f"no F1, as there are no gold trees; the text's trees are in {TEXT_TREES_FILE}"]
    metrics = list(next(iter(parts.values()))["all"])
    paper = published_scores(record)
    rows: list[list[str | float | None]] = []
    for length, title in LENGTHS.items():
        rows.append([f"F1, {title}", *metrics])
        for part, scores in parts.items():
            rows.append([f"  {_PARTS[part]}", *map((scores[length] or {}).get, metrics)])
            theirs = [paper.get((part, length, metric)) for metric in metrics]
            if any(value is not None for value in theirs):
                rows.append(["    paper", *theirs])
    return aligned(rows)


def _remarks(record: RunRecord) -> Iterator[str]:
    test, training = record.test, record.training
    if test.labelled:
        yield "labelled " + ", ".join(f"{name} {v:.2f}" for name, v in test.labelled.items())
    if test.dependencies:
        yield "dependencies: " + ", ".join(f"{n} {v:.2f}" for n, v in test.dependencies.items())
    if test.tagging_accuracy is not None:
        yield f"tagging accuracy {test.tagging_accuracy:.2f}"
    if test.backed_off:
        yield f"sentences that only the parser's fallback could parse: {test.backed_off:,}"
    if (perplexity := record.dev.get("perplexity")) is not None and not record.trained_on:
        yield f"dev perplexity {perplexity:.2f}"
    if test.perplexity is not None:
        yield f"{record.split} perplexity {test.perplexity:.2f}"
    if training.budget_cut:
        yield f"trainer.{training.stopped_by} cut training short at epoch {training.epochs:.3g}"
    if record.limit_eval:
        yield f"scored on only {record.timing.parse_sentences} {record.split} sentences"
