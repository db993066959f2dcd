"""Runs as jobs: grids, tuning, and the plans of `treebench reproduce`."""
