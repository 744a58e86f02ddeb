_target_: vsexplore.cli.sources.points_file
# A CSV or Excel file with rows of column, bin and points.
path: ???
cutoff: ???
favourable: at_or_above  # or above, at_or_below, below
# The codes that belong in the bins called Special, such as [-9,-8,-7].
special: null
sheet: null
