_target_: vsexplore.Forest
n_samples: ${oc.select:preset.n_samples,2000}
depth: null
weights: model
