# @package _global_
# A few seconds' run that shows that everything works. Its verdict means little.
data:
  rows: 3000
explainer:
  k: 40
radius: [0.3, 0.6]
levels: ${preset.levels}
check: false
preset:
  levels: [0, 25, 50, 75]
  steps: 600
  n_models: 48
  n_samples: 400
