# @package _global_
# Yan & Zhang, Figure 3 and Tables 2 to 10.
defaults:
  - override /model: logistic

repeats: 16
lies: table
baseline: false
gaming: false
preset:
  n_samples: 1000
