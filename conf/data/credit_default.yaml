_target_: vsexplore.cli.sources.CreditDefault
rows: null
# The reader's options for the files that release and published name, such as {sheet: Q1}.
release: null
published: null
