# scikit-learn's SGD over wide ranges.
# Every network votes, so without a check no release is within kappa.
_target_: vsexplore.Retrain
n_models: ${oc.select:preset.n_models,400}
vary: hyperparameters
learning_rate: [0.0001, 0.01]
momentum: [0.5, 0.99]
l2: [0.00001, 0.001]
batch_size: [32, 256]
epochs: 200
keep_misfits: true
