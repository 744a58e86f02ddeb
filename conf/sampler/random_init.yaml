_target_: vsexplore.Retrain
n_models: ${oc.select:preset.n_models,400}
vary: init
steps: 1000
max_steps: 20000
epochs: null
keep_misfits: false
