_target_: vsexplore.models.reference.SVM
bias: true
