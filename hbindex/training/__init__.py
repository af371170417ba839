"""Fitting the tables and networks. This is the only package that imports PyTorch, which is an optional dependency.

Some names in the networks are stored data. The attribute names of a module are the keys of its checkpoints. The words
``embedding`` and ``head`` in them select the optimiser in ``trainer`` and the layers to quantise in ``export``.
"""
