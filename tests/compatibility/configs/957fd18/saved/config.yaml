task:
  _target_: vsexplore.cli.tasks.Explore
data:
  _target_: vsexplore.cli.sources.TableFile
  path: table.csv
  rows: null
  outcome: null
  sheet: null
  separator: null
  decimal: null
  encoding: null
  header_line: null
  text: []
model:
  _target_: vsexplore.Scores
  column: score
  cutoff: 0
  favourable: above
explainer:
  _target_: vsexplore.KMedoids
  k: 10
  backend: native
augmentation:
  _target_: vsexplore.explain.augmentation.NoAugmentation
sampler:
  _target_: vsexplore.study.options.DefaultSampler
  n_models: ${oc.select:preset.n_models,null}
  n_samples: ${oc.select:preset.n_samples,null}
radius: 0.5
kappa: 0.8
metric: max
seed: 0
device: cpu
space:
  scale: standard
  steps: null
  immutable: []
  categorical: []
  identifiers: []
groups: null
model_class: linear
release: null
published: null
strategy: margin
search: scan
levels:
- 0
- 50
alpha: null
repeats: 1
check: true
baseline: true
gaming: true
anchors: false
margin_width: null
fail_unless_safe: false
cache: null
threads: null
preset: {}
