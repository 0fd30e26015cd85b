"""From files, streams and Python objects to a stream of word ids."""
