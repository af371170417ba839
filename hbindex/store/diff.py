"""Comparing two snapshots. Each is summarised on its own connection, and then the summaries are compared."""

import pyarrow as pa

from hbindex.patterns.settings import MIN_OCCURRENCES
from hbindex.store.snapshot import Snapshot
from hbindex.support.errors import SnapshotError, log
from hbindex.support.resources import read_sql_file

_SETTING_FILTER = "WHERE window_size = $window AND remote = $remote AND twist = $twist AND classes = $classes"
_NO_CHECKSUMS = "SELECT NULL::INTEGER AS chain_id, NULL::UBIGINT AS bond_checksum, NULL::UBIGINT AS torsion_checksum"


def compare_snapshots(old: Snapshot, new: Snapshot, setting: tuple[int, ...], limit: int) -> pa.Table:
    """List the changed chains, and then the changed patterns at ``setting``: window, remote, twist and classes."""
    if old.parameters.pattern_type != new.parameters.pattern_type:
        raise SnapshotError("only one of these snapshots has tertiary contacts, so they cannot be compared")
    setting_values = dict(zip(("window", "remote", "twist", "classes"), setting, strict=True))
    return pa.concat_tables([_compare_chains(old, new), _compare_patterns(old, new, setting_values, limit)])


def _compare_chains(old: Snapshot, new: Snapshot) -> pa.Table:
    """List the chains that were added, removed or revised between ``old`` and ``new``."""
    compare_bonds = old.has_bonds and new.has_bonds
    old_chains = _summarise_chains(old, with_checksums=compare_bonds)
    new_chains = _summarise_chains(new, with_checksums=compare_bonds)
    if not compare_bonds:
        log.warning("a slim snapshot has no bonds, so chains are compared only by sequence, CA atoms and bond count")
    return new.fetch_table(read_sql_file("diff/chains"), diff_old_chains=old_chains, diff_new_chains=new_chains)


def _summarise_chains(snapshot: Snapshot, with_checksums: bool) -> pa.Table:
    """Summarise each indexed chain. The checksums of its bonds and torsions are NULL unless ``with_checksums``."""
    checksums = snapshot.fetch_table(read_sql_file("diff/checksums") if with_checksums else _NO_CHECKSUMS)
    parameters = {"single_chains": snapshot.parameters.single_chains}
    return snapshot.fetch_table(read_sql_file("diff/chain_summaries"), parameters, diff_checksums=checksums)


def _compare_patterns(old: Snapshot, new: Snapshot, setting: dict[str, int], limit: int) -> pa.Table:
    """List the patterns at ``setting`` that appeared or disappeared, and the ``limit`` largest other changes."""
    parameters: dict[str, int | None] = {"limit": limit, "min_occurrences": MIN_OCCURRENCES}
    tables = {}
    for side, snapshot in (("old", old), ("new", new)):
        clusters = snapshot.fetch_table(
            f"SELECT pattern, occurrences, COLUMNS('^centre_') FROM clusters {_SETTING_FILTER}", setting
        )
        counts = _count_patterns(snapshot, setting)
        if counts is None:
            log.warning(
                "%s has no count for a pattern under %d occurrences, so %s_bonds is empty for those",
                snapshot.path.name,
                MIN_OCCURRENCES,
                side,
            )
        tables[f"diff_{side}_clusters"] = clusters
        tables[f"diff_{side}_counts"] = clusters if counts is None else counts
        parameters[f"{side}_absent_count"] = None if counts is None else 0
        parameters[f"{side}_bond_count"] = snapshot.info["bond_count"]
    return new.fetch_table(read_sql_file("diff/patterns"), parameters, **tables)


def _count_patterns(snapshot: Snapshot, setting: dict[str, int]) -> pa.Table | None:
    """Count every pattern at ``setting``. Return None if the snapshot has counts only for its clustered patterns."""
    if snapshot.has_all_patterns:
        return snapshot.fetch_table(f"SELECT pattern, occurrences FROM patterns {_SETTING_FILTER}", setting)
    if snapshot.has_bond_patterns:
        macro_call = "bond_patterns($window, $remote, $twist, $classes)"
        return snapshot.fetch_table(
            f"SELECT pattern, count(*) AS occurrences FROM {macro_call} GROUP BY pattern", setting
        )
    return None
