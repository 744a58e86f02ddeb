_target_: vsexplore.Retrain
n_models: ${oc.select:preset.n_models,400}
vary: hyperparameters
steps: 1000
max_steps: 20000
learning_rate: [0.02, 0.1]
momentum: [0.8, 0.95]
l2: [0.0, 0.0002]
batch_size: [32, 96]
epochs: null
keep_misfits: false
