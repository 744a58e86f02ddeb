_target_: vsexplore.Polytope
n_samples: ${oc.select:preset.n_samples,4000}
walk: billiard
backend: auto
