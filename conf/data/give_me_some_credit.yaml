_target_: vsexplore.cli.sources.GiveMeSomeCredit
# A local copy; null downloads it from OpenML.
path: null
rows: null
# The reader's options for the files that release and published name, such as {sheet: Q1}.
release: null
published: null
