"""`python run.py …` is `treebench run …`."""

import sys

from treebench.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
