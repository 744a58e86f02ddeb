# Run by vsexplore 0.2.0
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
  percent: null
  release: null
  published: null
model:
  _target_: vsexplore.Scores
  column: score
  cutoff: 0
  favourable: above
explainer:
  _target_: vsexplore.KMedoids
  k: 10
  backend: native
  per_class: false
  extra_rounds: 0
augmentation:
  _target_: vsexplore.explain.augmentation.NoAugmentation
sampler:
  _target_: vsexplore.samplers.choice.DefaultSampler
  n_models: ${oc.select:preset.n_models,null}
  n_samples: ${oc.select:preset.n_samples,null}
radius: 0.5
kappa: 0.8
metric: max
budget: null
applicants:
  returning: false
  signs: null
  notice:
    count: null
    reference: all
    ordered: true
    rule: null
reasons:
  count: null
  reference: all
  ordered: true
  rule: null
lies: any
seed: 0
device: cpu
space:
  scale: standard
  steps: null
  immutable: []
  features: null
  categorical: []
  identifiers: []
  mutable: null
  directions: null
  limits: null
  special: null
  derived: null
  values: null
  labels: null
  valid: null
profiles:
  blend: 1
  rounding: null
groups: null
model_class: linear
decisions: null
release: null
published: null
strategy: margin
search: scan
min_shown: 0.2
max_shown: 30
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
