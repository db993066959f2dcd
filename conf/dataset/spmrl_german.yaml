# The German treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_german
layout: spmrl
protocol: kim2019
suffixes: [.german.gold.ptb]
label_pattern: '(.+?)##.*'
punctuation_tags: ["$.", "$,", "$LRB"]
drop_labels: []
embeddings: random
