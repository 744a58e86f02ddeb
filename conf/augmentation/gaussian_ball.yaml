_target_: vsexplore.GaussianBall
radius: 0.1
n_draws: 10
tolerance: 0.02
