_target_: vsexplore.cli.sources.GiveMeSomeCredit
# A local copy; null downloads it from OpenML.
path: null
rows: null
