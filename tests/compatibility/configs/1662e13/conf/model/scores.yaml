_target_: vsexplore.Scores
column: ???
cutoff: ???
favourable: ???  # below, at_or_below, above or at_or_above
