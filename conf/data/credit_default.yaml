_target_: vsexplore.cli.sources.CreditDefault
rows: null
