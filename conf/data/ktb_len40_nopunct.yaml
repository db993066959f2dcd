# @package _global_
defaults:
  - override /dataset: ktb
  - override /setting: len40_nopunct

dataset:
  protocol: acl2020
