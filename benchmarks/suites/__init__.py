"""Each module has `cases(setup)`, which maps the name of a case to its contenders, ours first."""
