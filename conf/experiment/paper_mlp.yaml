# @package _global_
# Yan & Zhang, Figure 4. Sweeps of it give Figures 5, 6, 12 and 13.
defaults:
  - override /data: give_me_some_credit
  - override /sampler: hyperparameters

repeats: 4
check: false
lies: table
baseline: false
gaming: false
preset:
  n_models: 100
