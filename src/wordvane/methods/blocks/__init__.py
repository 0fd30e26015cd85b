"""Training on blocks of counts that share no row, which threads and machines can do at once without locks."""
