_target_: vsexplore.Anchors
max_radius: 1.0
n_surface: 8
tolerance: 0.005
