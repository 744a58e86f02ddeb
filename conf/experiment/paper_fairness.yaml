# @package _global_
# Yan & Zhang, Figure 11: sweep it over model=logistic,svm.
defaults:
  - override /model: logistic

margin_width: 0.03
lies: table
baseline: false
