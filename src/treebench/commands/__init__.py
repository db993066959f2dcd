"""One module for each subcommand of `treebench`."""
