"""Locating and reading input structures: paths, directories, archives, id lists, mirrors and downloads."""
