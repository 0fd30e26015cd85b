"""WordNet, the hand-built way to represent words, and retrofitting vectors to it."""
