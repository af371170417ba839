"""Read structure files and coordinate arrays into a ``Structure``. No other package imports gemmi."""
