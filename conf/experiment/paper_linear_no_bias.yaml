# @package _global_
# A second reading of Yan & Zhang's Figure 3: no bias, on scaled but uncentred features.
defaults:
  - override /model: logistic

model:
  bias: false
repeats: 16
lies: table
baseline: false
gaming: false
preset:
  n_samples: 1000
