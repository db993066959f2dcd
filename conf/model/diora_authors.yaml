# DIORA with its authors' first weights, as the published tables have it.
defaults: [diora, _self_]

start: authors
