# @package _global_
# A second reading of Yan & Zhang's Figure 4. It is never within kappa: see docs/reproduction.md.
defaults:
  - override /data: give_me_some_credit
  - override /sampler: unfiltered

explainer:
  per_class: true
model_class: [100]
repeats: 4
check: false
lies: table
baseline: false
gaming: false
preset:
  n_models: 100
