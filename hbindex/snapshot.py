"""List, inspect, compare, export and remove snapshots."""

from hbindex.api.snapshot import diff, export, list, remove, show, verify

__all__ = ["diff", "export", "list", "remove", "show", "verify"]
