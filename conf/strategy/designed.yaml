# @package _global_
defaults:
  - override /explainer: pool

strategy: designed
