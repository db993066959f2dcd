# A folder of `train`, `dev` and `test` files that are used as they stand.
name: prepared
layout: prepared
punctuation_tags: null  # Keyaki's if the tag PU occurs, otherwise the Penn Treebank's
stop_tags: [PU]
