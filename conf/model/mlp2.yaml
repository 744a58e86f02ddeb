_target_: vsexplore.models.reference.MLP
hidden: [32, 32]
steps: ${oc.select:preset.steps,6000}
