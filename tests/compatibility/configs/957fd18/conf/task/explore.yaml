_target_: vsexplore.cli.tasks.Explore
