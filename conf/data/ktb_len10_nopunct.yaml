# @package _global_
defaults:
  - override /dataset: ktb
  - override /setting: len10_nopunct

dataset:
  protocol: acl2020
