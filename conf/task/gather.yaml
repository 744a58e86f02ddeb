_target_: vsexplore.cli.gather.Gather
# The sweep's folder; null for the latest under outputs/.
path: null
table: curve  # or any other table of a run, such as lies or disclosures
