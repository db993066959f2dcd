# @package _global_
defaults:
  - override /dataset: ptb
  - override /setting: len40_punct

dataset:
  protocol: acl2020
