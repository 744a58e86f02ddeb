_target_: vsexplore.cli.tasks.VersionSpaces
# The percentages of the examples to withhold.
levels: [0, 40, 75]
# The picture's two columns; null for those that the model is most sensitive to.
columns: null
# On how many random rows to measure multiplicity.
rows: 5000
