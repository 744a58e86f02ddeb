_target_: vsexplore.explain.augmentation.NoAugmentation
