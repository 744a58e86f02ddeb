_target_: vsexplore.cli.sources.TableFile
path: ???
rows: null
# A 0/1 column (1 is unfavourable) to train a reference model on. It is never a feature.
outcome: null
# Needed only where the file is ambiguous.
sheet: null
separator: null
decimal: null
encoding: null
header_line: null
text: []
