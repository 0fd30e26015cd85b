"""The WordNet database, and retrofitting vectors to it or to a list of synonyms."""
