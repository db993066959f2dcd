format: 1
protocol: kim2019
seed: 1
device: auto
threads: 1
limit_eval: null
tuned: null
runs: open
out: null
force: false
train_trees: null
teacher: null
trust: null
trainer:
  max_epochs: null
  max_steps: null
  max_minutes: null
  patience: 10
  precision: fp32
  deterministic: false
  keep_checkpoint: true
  checkpoint_minutes: 10
  tensorboard: false
  callback: null
  dev_f1: false
setting:
  vocabulary_size: null
  max_length: 40
  punctuation: false
dataset:
  name: icepahc
  layout: custom
  root: null
  download:
    url: https://raw.githubusercontent.com/antonkarl/icecorpus/e1a9470bd6ec0491bbe19c37cc9f33a81cd4d3c6/finished
    listing: icepahc
    sha256: 01271a6faa8d36a256796ef233ef7d1c5c13d2f45591808fa34e0c3125623a18
  protocol: corrected
  encoding: utf-8
  suffixes:
  - .psd
  punctuation_tags:
  - ','
  - .
  - '"'
  - ''''
  - ':'
  - ;
  - '-'
  drop_labels:
  - ID
  - CODE
  - META
  - LB
  null_words: 0|\*(.*\*)?(-\w+)*|ICH\*-1
  word_pattern: (.+?)-.+
  label_pattern: null
  multiword_leaves: false
  backslash_escapes: false
  bracketed_words: false
  bare_marks: false
  empty_phrases: false
  marks_by_form: false
  keep: []
  corrected: {}
  split_seed: 0
  dev_share: 0.1
  test_share: 0.1
  text: null
  text_format: auto
  text_tags: false
  heads: null
  embeddings: random
  stop_words:
  - .
  - '?'
  - '!'
  - ;
  - ','
  - --
  skipped_words:
  - ':'
  - '...'
  - '-'
  - (
  - )
  - -LRB-
  - -RRB-
  - -LCB-
  - -RCB-
  - $
  - '#'
  - ''''
  - ''''''
  - '`'
  - '``'
  stop_tags: []
model:
  name: branch
  _target_: treebench.parsers.baselines.Branching
  direction: auto
revision: 1
