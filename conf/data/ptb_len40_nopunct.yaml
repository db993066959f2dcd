# @package _global_
defaults:
  - override /dataset: ptb
  - override /setting: len40_nopunct

dataset:
  protocol: acl2020
