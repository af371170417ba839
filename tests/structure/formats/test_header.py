"""An entry's metadata is read from PDB and mmCIF headers."""

from datetime import date

import pytest

from hbindex.structure.reader import read_structure
from tests.helpers.samples import CHEMOKINE, THIOREDOXIN, get_atom_lines, read_example_text, write_lines

LINES = get_atom_lines(20)
MMCIF_WITHOUT_EXPERIMENT = "\n".join(
    line for line in read_example_text(THIOREDOXIN).splitlines() if not line.startswith(("_refine.", "_exptl."))
)


def read_pdb_header(*records):
    return read_structure(write_lines([*records, *LINES])).header


def read_mmcif_header(*items):
    return read_structure(write_lines([MMCIF_WITHOUT_EXPERIMENT, *items], "x.cif")).header


def test_mmcif_header_is_read():
    header = read_structure(THIOREDOXIN).header
    assert (header.entry, header.released, header.resolution, header.r_factor) == (
        "2YOI",
        date(2013, 8, 21),
        1.3,
        0.158,
    )


def test_nmr_header_has_no_resolution_or_r_factor():
    header = read_structure(CHEMOKINE).header
    assert (header.released, header.method) == (date(1998, 6, 17), "SOLUTION NMR")
    assert (header.resolution, header.r_factor, header.replaced_by) == (None,) * 3


def test_file_without_a_header_has_no_metadata():
    header = read_pdb_header()
    assert (header.entry, header.released, header.resolution, header.r_factor) == (None,) * 4


@pytest.mark.parametrize("width", [66, 67, 80])
def test_header_record_alone_gives_the_id(width):
    assert read_pdb_header(f"{'HEADER    OXIDOREDUCTASE':50}25-MAR-93   1EMD".ljust(width)).entry == "1EMD"


@pytest.mark.parametrize(
    "remarks",
    [
        ["R VALUE     (WORKING + TEST SET) : 0.190", "R VALUE            (WORKING SET) : 0.180"],
        ["R VALUE   (WORKING + TEST SET, NO CUTOFF) : 0.19", "R VALUE          (WORKING SET, NO CUTOFF) : 0.18"],
        ["BIN R VALUE (WORKING SET) : 0.3", "R VALUE (WORKING SET) : NULL", "R VALUE (WORKING + TEST SET) : 0.18"],
        ["NEUTRON DATA.", "R VALUE (WORKING SET) : 0.25", "X-RAY DATA.", "R VALUE (WORKING SET) : 0.18"],
        ["X-RAY DATA.", "R VALUE (WORKING + TEST SET) : 0.18", "NEUTRON DATA.", "R VALUE (WORKING SET) : 0.25"],
    ],
)
def test_r_factor_is_read_from_each_remark_3_layout(remarks):
    assert read_pdb_header(*(f"REMARK   3   {line}" for line in remarks)).r_factor == 0.18


def test_overall_r_factor_is_the_fallback_for_r_work():
    assert read_mmcif_header("_refine.ls_R_factor_R_work ?", "_refine.ls_R_factor_obs 0.158").r_factor == 0.158


def test_cryo_em_map_resolution_is_preferred():
    assert read_mmcif_header("_refine.ls_d_res_high 2.1", "_em_3d_reconstruction.resolution 3.4").resolution == 3.4
    assert read_mmcif_header("_refine.ls_d_res_high 2.1", "_em_3d_reconstruction.resolution ?").resolution == 2.1


@pytest.mark.parametrize("order", [1, -1])
def test_joint_refinement_uses_its_x_ray_statistics(order):
    tags = [f"_refine.{item}" for item in ("pdbx_refine_id", "ls_d_res_high", "ls_R_factor_R_work")]
    header = read_mmcif_header(
        "loop_", *tags, *["'NEUTRON DIFFRACTION' 2.2 0.25", "'X-RAY DIFFRACTION' 1.5 0.18"][::order]
    )
    assert (header.resolution, header.r_factor) == (1.5, 0.18)


@pytest.mark.parametrize("value", ["0", "-1", "1e999", "nan", "high", "."])
def test_invalid_resolution_and_r_factor_are_none(value):
    header = read_mmcif_header(f"_refine.ls_d_res_high {value}", f"_refine.ls_R_factor_R_work {value}")
    assert (header.resolution, header.r_factor) == (None, None)


def test_release_date_is_read_from_database_pdb_rev():
    content = read_example_text(THIOREDOXIN).replace("_pdbx_audit_revision_history", "_other")
    content += "loop_\n_database_PDB_rev.num\n_database_PDB_rev.date\n2 2015-01-01\n1 2001-02-03\n"
    assert read_structure(write_lines([content], "old.cif")).header.released == date(2001, 2, 3)


def test_obsolete_entry_lists_its_successors():
    assert read_pdb_header("OBSLTE     12-JUL-89 1EMD      5CYT 6CYT").replaced_by == ("5CYT", "6CYT")
    tags = [f"_pdbx_database_PDB_obs_spr.{item}" for item in ("id", "pdb_id", "replace_pdb_id")]
    assert read_mmcif_header("loop_", *tags, "SPRSDE 2YOI 1YOI").replaced_by is None
    assert read_mmcif_header("loop_", *tags, "OBSLTE 5CYT 2YOI").replaced_by == ("5CYT",)


@pytest.mark.parametrize(
    "release_date", ["1971-01-01", "1970-01-01", "1900-01-01", "1972-01-01", "2100-01-01", "9999-12-31"]
)
def test_placeholder_release_date_in_mmcif_is_none(release_date):
    content = read_example_text(THIOREDOXIN).replace("2013-08-21", release_date)
    assert read_structure(write_lines([content], "x.cif")).header.released is None


@pytest.mark.parametrize(
    ("release_date", "expected"), [("01-JAN-71", None), ("01-JAN-70", None), ("19-MAY-76", date(1976, 5, 19))]
)
def test_placeholder_release_date_in_pdb_format_is_none(release_date, expected):
    assert read_pdb_header(f"REVDAT   1   {release_date} 1EMD    0").released == expected


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (["_ma_qa_metric.id 1"], "job_model"),
        (["_ma_model_list.ordinal_id 1", "_exptl.method 'THEORETICAL MODEL'"], "job_model"),
        (["_struct.pdbx_structure_determination_methodology computational"], "job_model"),
        (["_ma_qa_metric.id 1", "_exptl.method 'X-RAY DIFFRACTION'"], "2YOI"),
        ([], "2YOI"),
    ],
)
def test_computed_model_is_named_after_its_file(items, expected):
    structure = read_structure(write_lines([MMCIF_WITHOUT_EXPERIMENT, *items], "job_model.cif"))
    assert structure.entry == expected
    assert structure.header.entry == (None if expected == "job_model" else expected)
