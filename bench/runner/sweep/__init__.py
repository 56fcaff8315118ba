"""Many runs that share their pretrainings: the grid, its plan, the executors and their status."""
