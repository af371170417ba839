"""The SQL behind hbindex, installed as ``hbindex._sql``."""
