"""The public function ``pattern``, which looks up one pattern string in a snapshot."""

import numpy as np
import pyarrow as pa

from hbindex.api.arguments import PLOT_SUFFIXES
from hbindex.patterns.parsing import parse_pattern
from hbindex.sources.inputs import PathName
from hbindex.store import lookups
from hbindex.store.locations import SnapshotLocation
from hbindex.store.output_paths import validate_output_path
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.support import arrow
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.arrays import Floats
from hbindex.support.errors import log
from hbindex.support.overwrite_guard import track_files

_MAX_PLOTTED_ROTATIONS = 5000


@validate_arguments
@track_files()
def pattern(string: str, *, index: SnapshotLocation | Snapshot = None, plot: PathName | None = None) -> pa.Table:
    """Look up a pattern: the string that encodes the hydrogen bonds and residue classes around one bond.

    Args:
        string: Such as ``3bIXaIXIbXIaXII_-3_4LAEP``. Without the last part, it has one residue class.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        plot: A PNG, SVG or PDF file for its diagram, beside its rotations and modes at the first setting.

    Returns:
        A row for each setting at which it occurs: ``window_size``, ``remote``, ``twist``, ``classes``, ``pattern`` and
        ``occurrences``. From 30 occurrences, also the number of ``clusters``, and in radians the rotation vector
        ``centre_x``, ``centre_y`` and ``centre_z`` and the mean distance ``m`` from it. ``modes`` lists every cluster,
        with its own occurrences, share, centre and m. A bond counts at each setting, so do not add up the rows.

    >>> import hbindex
    >>> hbindex.pattern("0a:a_-4")["twist"].to_pylist()
    [-1, 0]
    """
    plot_path = None if plot is None else validate_output_path(plot, PLOT_SUFFIXES)
    with open_snapshot(index) as snapshot:
        # A snapshot with tertiary contacts has strings that are looked up unparsed, and cannot be drawn.
        parsed_pattern = parse_pattern(string) if plot_path else snapshot.parameters.pattern_type.parse_string(string)
        full_string = parsed_pattern.string if parsed_pattern else string
        rows = lookups.fetch_pattern_settings(snapshot, full_string)
        if not snapshot.has_bonds:
            log.warning(
                "this snapshot has no bonds, nor patterns seen under 30 times; `hbindex.build` makes a full one"
            )
        if not len(rows):
            log.info("%s is not in %s", full_string, snapshot.path.name)
        if plot_path and parsed_pattern:
            from hbindex.report import plots

            rotations = _load_rotations(snapshot, full_string)
            first_row = rows.slice(0, 1).to_pylist()[0] if len(rows) else None
            plots.save_figure(plots.draw_pattern_figure(parsed_pattern, rotations, first_row), plot_path)
    return rows


def _load_rotations(snapshot: Snapshot, pattern_string: str) -> Floats:
    """Load a sample of the rotation vectors of the bonds with ``pattern_string``, in radians, shape (bonds, 3)."""
    if not snapshot.has_bonds:
        return np.zeros((0, 3))
    return arrow.read_vectors(
        lookups.fetch_pattern_rotations(snapshot, pattern_string, _MAX_PLOTTED_ROTATIONS), "rotation"
    )
