# The polytope for a linear class, and retraining for any other.
_target_: vsexplore.study.options.DefaultSampler
n_models: ${oc.select:preset.n_models,null}
n_samples: ${oc.select:preset.n_samples,null}
