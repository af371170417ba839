"""Measurements on coordinates: hydrogen bonds and their rotations, DSSP classes, torsions and contacts."""
