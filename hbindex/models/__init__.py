"""Fitted models: finding, loading and running them."""
