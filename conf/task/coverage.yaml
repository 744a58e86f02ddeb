_target_: vsexplore.cli.tasks.Coverage
# How many rows to cover, at random; null for all.
rows: 200
# Models to compare by name, in place of `model`.
models: null
