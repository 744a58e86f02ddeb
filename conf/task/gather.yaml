_target_: vsexplore.cli.gather.Gather
# The sweep's folder; null for the latest under outputs/.
path: null
# Any table of a run, such as lies or disclosures; null for curve, or a version space's multiplicity.
table: null
