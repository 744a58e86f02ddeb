# docs/runs.md says where each key is described.
defaults:
  - schema
  - task: explore
  - data: credit_default
  - model: mlp
  - explainer: kmedoids
  - augmentation: none
  - sampler: auto
  - _self_
  - experiment: null
  # Last, so that the command line wins over an experiment that sets this key.
  - strategy: null
  - override hydra/hydra_logging: disabled

radius: [0.1, 0.2, 0.3]
kappa: 0.3
metric: max
budget: null
risk: 0.01
lies: any
seed: 0
device: auto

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
  value_names: null
  valid: null
profiles:
  blend: null
  rounding: null
groups: null
model_class: null
decisions: null
decision_words:
  accepted: accepted
  refused: refused
publisher: null
subject: null
release: null
published: null
allow_real_rows: false

strategy: margin
search: scan
min_shown: 0.2
max_shown: 30
levels: [0, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75]
alpha: null
repeats: 1
check: true

baseline: true
gaming: true
anchors: false
margin_width: null

fail_unless_safe: false
cache: outputs/.cache
threads: null
# Sizes that an experiment sets for whichever model, sampler and strategy are chosen.
preset: {}

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}_sweep
  # The command saves .hydra itself, together with the results.
  output_subdir: null
  job:
    name: vsexplore
    chdir: false
  callbacks:
    sweep:
      _target_: vsexplore.cli.sweeps.SweepGuard
  job_logging:
    formatters:
      brief:
        format: "%(message)s"
    handlers:
      console:
        formatter: brief
        stream: ext://sys.stderr
      file:
        encoding: utf-8
  help:
    header: >-
      vsexplore measures what published example decisions leak about a classifier,
      and finds some that are safe to publish.

        vsexplore                     the reference MLP on the credit table
        vsexplore model=logistic kappa=0.1
        vsexplore experiment=release  a release that may be published
        vsexplore data=file data.path=applicants.csv model=scores model.column=pd model.cutoff=0.08 model.favourable=below
        vsexplore -m experiment=smoke seed=0,1 && vsexplore task=gather
    footer: In the source, docs/runs.md says where each key is described.
