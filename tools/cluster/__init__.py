"""A real cluster on one machine, for `./dev cluster`, the tests and the fault run."""
