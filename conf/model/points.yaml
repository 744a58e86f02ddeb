_target_: vsexplore.cli.sources.points_file
# A CSV or Excel file with rows of column, bin and points.
path: ???
cutoff: ???
favourable: at_or_above  # or above, at_or_below, below
# The codes that belong in the bins called Special, such as [-9,-8,-7].
special: null
sheet: null
# The file's own headings, such as {column:VAR,points:FINAL,segment:file_type,unused:[note]}.
headings: null
# Of two ranges such as 26-35 and 35-50, left puts 35 in the upper, and right in the lower.
closed: null
edges: auto  # or exact; or rounded, which accepts rows that production decides otherwise at an edge
knock_outs: null  # as for model=file
