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
# fraction reads 12.5% as 0.125, and points as 12.5.
percent: null
# Columns of a Stata or SPSS file to keep as stored numbers, where they would become labels or gaps.
codes: []
# The reader's options for the files that release and published name, such as {sheet: Q1}.
release: null
published: null
