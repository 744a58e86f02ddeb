_target_: vsexplore.Posterior
n_samples: ${oc.select:preset.n_samples,1000}
budget: 1.0
scale: 1.0
