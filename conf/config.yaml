defaults:
  - _self_
  - dataset: demo
  - setting: default
  - model: ccm
  - data: null  # a dataset and a setting in one word, such as ptb_len40_punct
  - override hydra/sweeper: grid
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

protocol: ${dataset.protocol}  # acl2020, corrected or kim2019
seed: 1
device: auto      # auto, cpu, cuda or cuda:N
threads: null     # null: as many as the job has cores
limit_eval: null  # only this many dev and test sentences; such a run never enters a table
tuned: null       # a tuning run's best.yaml, whose options replace the model's defaults
runs: runs        # the folder for all runs
out: null         # this run's folder; null: under `runs`, named after the config

force: false      # train again, over a finished run

train_trees: null  # for supervised parsers: train on this many trees, drawn by `seed`; null: on all
teacher: null      # for them and the neural grammars: runs, models or files of trees to learn from
trust: null        # CLASS,CLASS,…: the teachers' parser classes of your own, which may be imported

# For models with a budget: the neural ones, and depth_pcfg.
trainer:
  max_epochs: null  # null: the model's published number
  max_steps: null
  max_minutes: null
  patience: 10      # stop after this many epochs without a better dev loss; null: never
  precision: fp32   # or tf32, or bf16
  deterministic: false   # true: repeat exactly on a GPU too, at some cost in speed
  keep_checkpoint: true  # after the run, so that a higher max_epochs can go on from it
  checkpoint_minutes: 10
  tensorboard: false     # true: write TensorBoard's files into the run's folder
  callback: null         # MODULE.FUNCTION, called with the figures of each step and epoch
  dev_f1: false          # true: record dev F1 after each epoch, for plots. Training never sees it

# Each file in setting/ adds `max_length` and `punctuation`.
setting:
  vocabulary_size: null  # keep only this many of the commonest words; null: as the protocol does

# Each file in dataset/ sets those of these that differ.
dataset:
  name: ???
  layout: custom       # how files and splits are found
  root: null
  download: null       # for open treebanks: `url`, and `sha256` of the tree files
  protocol: corrected  # the default for this treebank
  encoding: utf-8
  suffixes: []         # which files of a folder hold trees; empty: all but read-mes and licences

  punctuation_tags: [",", ".", ":", "``", "''", -LRB-, -RRB-, "#", SYM]
  drop_labels: [-NONE-, ID, META, LS, LST]  # subtrees that are not part of the sentence
  null_words: null     # a regular expression for leaves that are null elements
  word_pattern: null   # a regular expression whose first group is the word within a leaf
  label_pattern: null  # likewise for the label, where features follow it
  multiword_leaves: false   # a tag may stand over several words
  backslash_escapes: false  # \( and \) are tokens
  bracketed_words: false    # words have a bracket of their own below the tag: (NN (dog))
  bare_marks: false         # (.) is a mark that is its own tag
  empty_phrases: false      # a phrase without words is left out and reported, and is no error
  marks_by_form: false      # punctuation is known by its form too, where it has the tags of words
  keep: []             # what only looks like punctuation, nulls, markup, lemmas or features, and is words
  corrected: {}        # keys of this section that every protocol but acl2020 replaces

  # For one pool of trees that has no splits of its own.
  split_seed: 0
  dev_share: 0.1
  test_share: 0.1

  text: null         # train on this text, and use the treebank, if any, for testing only
  text_format: auto  # or running, lines, tokenised, tagged, conllu, trees
  text_tags: false   # take its tags too, from word/TAG, CoNLL-U or trees

  heads: null       # for supervised parsers: a head table's name or file, or left, or right

  embeddings: elmo  # DIORA's default word vectors

  # CCL's stop marks and skipped marks, by form; and by tag, where forms will not do.
  stop_words: [".", "?", "!", ";", ",", "--"]
  skipped_words: [":", "...", "-", "(", ")", -LRB-, -RRB-, -LCB-, -RCB-, "$", "#", "'", "''", "`", "``"]
  stop_tags: []

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${runs}/sweeps  # left as it is, each sweep gets a folder named after its configs
  job:
    name: treebench
    chdir: false
