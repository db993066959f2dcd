name: ccl
_target_: treebench.parsers.ccl.CCL
top_labels: 10  # how many of an adjacency point's labels are matched and passed on
passes: 1       # over the training sentences
stops: true     # false: stop marks are skipped like the other marks
shuffle: false  # true: learn in an order drawn from `seed`, not in file order

# Which tokens are marks. Change these in the dataset and the setting.
stop_words: ${dataset.stop_words}
skipped_words: ${dataset.skipped_words}
stop_tags: ${dataset.stop_tags}
punctuation: ${setting.punctuation}
