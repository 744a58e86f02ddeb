# The polytope for a linear class, the forest for trees and scorecards, and else retraining.
_target_: vsexplore.samplers.choice.DefaultSampler
n_models: ${oc.select:preset.n_models,null}
n_samples: ${oc.select:preset.n_samples,null}
