# @package _global_
defaults:
  - override /dataset: ptb
  - override /setting: len10_nopunct

dataset:
  protocol: acl2020
