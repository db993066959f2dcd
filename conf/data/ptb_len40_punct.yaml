# @package _global_
defaults:
  - override /dataset: ptb
  - override /setting: len40_punct
