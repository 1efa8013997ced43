"""Sources: data sets with random access by sample number."""
