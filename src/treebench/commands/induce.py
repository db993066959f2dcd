"""`treebench induce`: from text files to a tree for every sentence."""

import argparse
from pathlib import Path

from treebench.commands.shared.options import add_text_options
from treebench.experiment.induction import BEST_MODEL, induce, name_of, read_texts
from treebench.experiment.text_trees import describe
from treebench.store.record import read_record
from treebench.store.run_folder import TEXT_PAGE_FILE, TEXT_TREES_FILE


def main(arguments: list[str]) -> int:
    given = _options().parse_intermixed_args(arguments)
    name = name_of(given.files[0])
    out = given.out or Path(f"{name}_trees")
    sentences = read_texts(given.files, given.encoding, given.text_format)
    overrides = [f"model={given.model}", f"seed={given.seed}", f"force={given.force}"]
    if given.direction:
        overrides.append(f"model.direction={given.direction}")
    config = induce(sentences, name, out, overrides)
    print(*describe(sentences, read_record(config.folder)), sep="\n")
    print(f"The trees are in {out / TEXT_TREES_FILE}. To browse them, open {out / TEXT_PAGE_FILE}")
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench induce",
        description="Learn a grammar from your own text, in any language, and write a tree for "
        "each of its sentences and a page on which to browse them.",
        epilog="example: treebench induce book.txt",
    )
    add = options.add_argument
    add("files", metavar="FILE", type=Path, nargs="+", help="a text, a folder of texts, or -")
    add("--out", metavar="DIR", type=Path, help="default: NAME_trees, after the first file")
    add(
        "--direction",
        choices=("left", "right"),
        help="which way the language branches: English to the right, Japanese to the left "
        "(default: read from the text)",
    )
    add("--model", default=BEST_MODEL, help=f"any model that reads words (default: {BEST_MODEL})")
    add("--seed", type=int, default=1, help="of the model's random start (default: 1)")
    add("--force", action="store_true", help="train again, over the result in DIR")
    add_text_options(options)
    return options
