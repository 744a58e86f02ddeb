_target_: vsexplore.KMedoids
k: 300
backend: native  # or sklearn_extra, clara
