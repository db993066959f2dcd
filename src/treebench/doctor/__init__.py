"""The checks of `treebench doctor`."""
