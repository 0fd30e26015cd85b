"""What people do with vectors: classify, search and recommend."""
