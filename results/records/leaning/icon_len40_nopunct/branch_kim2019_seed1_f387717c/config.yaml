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
  name: icon
  layout: custom
  root: null
  download:
    url: https://raw.githubusercontent.com/aisingapore/seacorenlp-data/2dc73fa0bac510ede0d28855d644fcc0cbae658d/id/constituency
    listing: icon
    sha256: a306ab5c52fb289705a4bc20959fde70c51098dec668b80ebafde8bd54a0276f
  protocol: corrected
  encoding: utf-8
  suffixes:
  - .txt
  punctuation_tags:
  - PUN
  drop_labels: []
  null_words: null
  word_pattern: null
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
