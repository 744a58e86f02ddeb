_target_: vsexplore.models.reference.Logistic
bias: true
