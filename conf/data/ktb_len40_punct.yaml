# @package _global_
defaults:
  - override /dataset: ktb
  - override /setting: len40_punct

dataset:
  protocol: acl2020
