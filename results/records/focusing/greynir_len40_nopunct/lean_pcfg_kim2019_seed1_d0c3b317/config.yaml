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
  name: greynir
  layout: custom
  root: null
  download:
    url: https://raw.githubusercontent.com/mideind/GreynirCorpus/deb60c4b2775a4e0c709a6890c28678b913f44aa
    listing: greynir
    sha256: 1af9f9c6b2a667cb6d2f96635432f9487b1802f2b9ecd7ae0f7c05b8b43b2789
  protocol: corrected
  encoding: utf-8
  suffixes:
  - .gld
  - .psd
  punctuation_tags:
  - grm
  drop_labels:
  - META
  - lemma
  - exp_seg
  - exp_abbrev
  null_words: null
  word_pattern: null
  label_pattern: null
  multiword_leaves: true
  backslash_escapes: true
  bracketed_words: false
  bare_marks: false
  empty_phrases: true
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
  name: lean_pcfg
  _target_: treebench.parsers.lean_pcfg.LeanPCFG
  direction: auto
  lean: 1.2
  grammars: 12
  nonterminals: 24
  preterminals: 48
  epochs: 7
  batch_size: 50
  rule_rate: 0.8
  word_rate: 0.3
  smoothing: 0.008
  min_count: 4
  mark_penalty: 1.0
revision: 1
