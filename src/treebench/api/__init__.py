"""The Python API. Import its names from `treebench`.

Hydra, pydantic and torch are imported only by the functions that need them, so `score` is quick.
"""
