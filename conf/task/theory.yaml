_target_: vsexplore.cli.tasks.Theory
dimensions: [2, 10, 100, 1000]
