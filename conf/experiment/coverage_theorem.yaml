# @package _global_
# Mullins, Theorem 3.1: only the refined binary linear model has infinite coverage everywhere.
defaults:
  - override /task: coverage

task:
  models:
    linear:
      _target_: vsexplore.models.reference.Logistic
    tree:
      _target_: vsexplore.models.reference.Tree
    mlp:
      _target_: vsexplore.models.reference.MLP
