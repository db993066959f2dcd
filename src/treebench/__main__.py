import sys

from treebench.cli import main

sys.exit(main())
