"""Inputs to batches of bonds: the steps that the public functions share."""
