"""The built-in snapshot, models and examples, installed as ``hbindex._data``."""
