# Any bracketed treebank. The keys of `dataset` in config.yaml describe its dialect.
name: custom
