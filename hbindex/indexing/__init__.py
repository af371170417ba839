"""Building and exporting snapshots. ``build.py`` lists the stages of a build in order."""
