_target_: vsexplore.cli.sources.ModelFile
path: ???
favourable: null
threshold: null
cutoff: null
output: auto
columns: null
activation: null
missing: null
trusted: false
# By name, the conditions that refuse whatever the score, such as {Debt too high: dti > 43}.
knock_outs: null
