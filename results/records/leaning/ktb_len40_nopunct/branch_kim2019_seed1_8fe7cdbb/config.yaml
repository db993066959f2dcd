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
  name: ktb
  layout: keyaki
  root: null
  download:
    url: https://github.com/ajb129/KeyakiTreebank/archive/0750f5bb4ed8c87662355d803c84a738d438fd5d.zip
    sha256: ba15cd711d5a7f3636d996e3bd5797ddb1fe51d2a0f41a174e7292dc37a7bd7d
  protocol: corrected
  encoding: utf-8
  suffixes: []
  punctuation_tags:
  - PU
  - -LRB-
  - -RRB-
  - CODE
  drop_labels:
  - -NONE-
  - ID
  - META
  - LS
  - LST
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
  corrected:
    punctuation_tags:
    - PU
    - -LRB-
    - -RRB-
    - CODE
    - QUOT
    null_words: \*|\*.*\*(-\d+)?
  split_seed: 0
  dev_share: 0.1
  test_share: 0.1
  text: null
  text_format: auto
  text_tags: false
  heads: japanese
  embeddings: fasttext-ja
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
  stop_tags:
  - PU
model:
  name: branch
  _target_: treebench.parsers.baselines.Branching
  direction: auto
revision: 1
