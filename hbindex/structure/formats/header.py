"""Build a ``Header`` from the metadata that PDB and mmCIF files share."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

import gemmi

from hbindex.structure.chain import Header
from hbindex.structure.formats.assemblies import read_gemmi_assemblies
from hbindex.structure.ids import parse_pdb_id

_MAX_RESOLUTION_ANGSTROMS = 1000  # tomograms reach about 70
# Programs write placeholder release dates such as 1971-01-01 and 2100-01-01.
_FIRST_DEPOSITION = date(1972, 8, 11)  # of any PDB entry
_MAX_RELEASE_LEAD = timedelta(days=365)  # after today


def build_header(
    structure: gemmi.Structure,
    release_date: date | None,
    resolutions: Iterable[float],
    r_factors: Iterable[float],
    successor_text: str | None,
) -> Header:
    """Combine the metadata of ``structure`` with the values that the caller parsed, and drop impossible values.

    ``resolutions`` and ``r_factors`` are in order of preference, with 0 or NaN for a missing value.
    ``successor_text`` lists the entries that replace an obsolete one, and is None for a current entry.
    """
    info = {tag: structure.info[tag] for tag in ("_entry.id", "_exptl.method") if tag in structure.info}
    successors = None
    if successor_text is not None:
        successors = tuple(filter(None, map(parse_pdb_id, re.findall(r"\w+", successor_text))))
    return Header(
        entry=parse_pdb_id(info.get("_entry.id", "")),
        released=release_date if release_date and _is_possible_release_date(release_date) else None,
        method=re.sub(r"\s+", " ", info.get("_exptl.method", "")).upper() or None,
        resolution=next((value for value in resolutions if 0 < value < _MAX_RESOLUTION_ANGSTROMS), None),
        r_factor=next((value for value in r_factors if 0 < value < 1), None),
        replaced_by=successors,
        parent_names={residue.res_id.name: residue.parent_comp_id for residue in structure.mod_residues},
        assemblies=read_gemmi_assemblies(structure),
    )


def _is_possible_release_date(release_date: date) -> bool:
    return _FIRST_DEPOSITION <= release_date <= date.today() + _MAX_RELEASE_LEAD


def is_experimental(header: Header) -> bool:
    """Return whether ``header`` states a method, a resolution or an R factor, and the method is not computational."""
    is_computed = re.search("THEORETICAL|PREDICT|COMPUT|MODEL", header.method or "") is not None
    return not is_computed and bool(header.method or header.resolution or header.r_factor)
