_target_: vsexplore.models.reference.Tree
max_depth: 5
