"""The output and errors of ``hbindex rotamers``."""

from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import DEHYDROGENASE, THIOREDOXIN


@pytest.mark.slow
def test_backbone_dependent_library_is_more_accurate(run_cli):
    overall = run_cli("rotamers", DEHYDROGENASE, "--evaluate").rows[0]
    assert float(overall["backbone_dependent"]) > float(overall["backbone_independent"]) > 40


@pytest.mark.slow
def test_evaluation_requires_side_chains(run_cli):
    assert "no side chains" in run_cli("rotamers", THIOREDOXIN, "--evaluate", code=1).err


@pytest.mark.slow
def test_table_lists_rotamers_for_a_bare_backbone(run_cli):
    assert "likeliest" in run_cli("rotamers", THIOREDOXIN, "--format", "table").out


@pytest.mark.slow
@pytest.mark.parametrize("file_name", ["built.pdb", "built.cif"])
def test_build_does_not_overwrite_its_input(file_name, run_cli):
    hbindex.rotamers(THIOREDOXIN, build=file_name)
    original_content = Path(file_name).read_bytes()
    assert "one of the inputs" in run_cli("rotamers", file_name, "--build", file_name, code=1).err
    assert Path(file_name).read_bytes() == original_content
