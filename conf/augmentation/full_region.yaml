_target_: vsexplore.FullRegion
tolerance: 0.01
