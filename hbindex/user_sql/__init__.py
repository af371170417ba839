"""Running the user's SQL and the named queries on a snapshot, with the user's structures as tables."""
