# The Penn Chinese Treebank 5.1, LDC2005T01 (Xue et al.). Licensed.
name: ctb
layout: ctb
protocol: kim2019
encoding: gb18030
punctuation_tags: [PU]
drop_labels: [-NONE-]
stop_tags: [PU]
embeddings: random
