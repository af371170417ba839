"""The rotation group SO(3): its algebra, grids over it, densities on it, and clustering of sets of rotations."""
