"""General utilities for files, errors, threads, processes, compilation and arrays. None is specific to proteins."""
