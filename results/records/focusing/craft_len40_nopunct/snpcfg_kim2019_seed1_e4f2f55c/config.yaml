format: 1
protocol: kim2019
seed: 1
device: auto
threads: 1
limit_eval: null
tuned: null
runs: focus
out: null
force: false
train_trees: null
teacher:
- lean_pcfg
trust: null
trainer:
  max_epochs: 5
  max_steps: null
  max_minutes: null
  patience: 10
  precision: fp32
  deterministic: false
  keep_checkpoint: true
  checkpoint_minutes: 10
  tensorboard: false
  callback: null
  dev_f1: true
setting:
  vocabulary_size: null
  max_length: 40
  punctuation: false
dataset:
  name: craft
  layout: craft
  root: null
  download:
    url: https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn
    sha256: e0c2a31fe78fd0d0b03749d208844548cb9190e8acae64707269247b095f2d99
  protocol: corrected
  encoding: utf-8
  suffixes: []
  punctuation_tags:
  - ','
  - .
  - ':'
  - '``'
  - ''''''
  - -LRB-
  - -RRB-
  - '#'
  - SYM
  - HYPH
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
  corrected: {}
  split_seed: 0
  dev_share: 0.1
  test_share: 0.1
  text: null
  text_format: auto
  text_tags: false
  heads: english
  embeddings: elmo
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
  name: snpcfg
  _target_: treebench.parsers.pcfg.factored.parser.SimplePCFG
  nonterminals: 64
  preterminals: null
  symbol_size: 128
  lr: 0.002
  max_norm: 3
  batch_size: 16
  longest: 40
  curriculum: null
  patience: 5
  focus: 6.0
  lean: 0.0
  decoder: mbr
  labels: false
teacher_digests:
- 53575cdfe38e
teacher_titles:
- Leaning PCFG
teacher_saw_trees: false
teacher_is_pretrained: false
teacher_models:
  lean_pcfg:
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
revision: 1
