_target_: vsexplore.MMDCritic
k: 300
gamma: null
n_criticisms: null
per_class: false
