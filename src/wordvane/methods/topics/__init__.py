"""Models of which words occur in which documents: LSA, PLSA and LDA."""
