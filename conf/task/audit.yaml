_target_: vsexplore.cli.tasks.Audit
