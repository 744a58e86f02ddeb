# Random rows, half of each decision. strategy=designed takes it unless another is named.
_target_: vsexplore.explain.pool.Pool
k: 600
