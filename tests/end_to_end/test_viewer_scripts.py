"""The scripts that ``hbindex validate --script`` writes for PyMOL, Coot and ChimeraX."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import hbindex
from hbindex.structure.reader import read_structure
from hbindex.structure.structure import Selection
from tests.helpers.samples import CHEMOKINE, DEHYDROGENASE, collect_findings, convert_to_mmcif, read_example_text

PYMOL_COMMAND = ["/usr/bin/python3", "-m", "pymol", "-cq"]  # Debian's PyMOL needs the system Python


@pytest.mark.slow
def test_pymol_script_escapes_file_names(run_cli, monkeypatch):
    path = Path("a'b\"\npython end\n.pdb.gz")
    shutil.copy(DEHYDROGENASE, path)
    run_cli("validate", path, "--script", "show.pml")
    body = Path("show.pml").read_text().partition("\npython\n")[2].partition("\npython end\n")[0]
    calls = []

    class PymolMock:
        def __getattr__(self, name):
            return self if name == "cmd" else lambda *arguments, **_: calls.append((name, *arguments))

    monkeypatch.setitem(sys.modules, "pymol", PymolMock())
    exec(body, {})
    assert calls[0] == ("load", str(path.resolve()), "s1_a_b__python_end_")
    assert sum(call[0] == "distance" for call in calls) == len(collect_findings(path).findings) > 0


@pytest.mark.external
@pytest.mark.slow
@pytest.mark.skipif(not Path("/usr/bin/pymol").exists(), reason="needs Debian's PyMOL")
@pytest.mark.parametrize(("name", "model"), [("x.json", 1), ("x", 1), ("x.cif", 1), ("x.pdb", 1), ("nmr.pdb", 5)])
def test_pymol_shows_the_model_that_was_validated(name, model, run_cli):
    source = CHEMOKINE if model > 1 else DEHYDROGENASE
    Path(name).write_text(
        convert_to_mmcif(source).as_json(mmjson=True) if name == "x.json" else read_example_text(source)
    )
    run_cli("validate", name, "--model", model, "--script", "show.pml")
    probe = "print('PROBE', len(cmd.get_names()), cmd.count_atoms('rep cartoon and name CA'),"
    probe += " *cmd.get_coords('name CA', -1)[0])"
    output = subprocess.run(
        [*PYMOL_COMMAND, "show.pml", "-d", probe], capture_output=True, text=True, check=True
    ).stdout
    assert "Error" not in output
    object_count, cartoon_residue_count, *first_ca = map(float, output.rpartition("PROBE")[2].split())
    (chain,) = read_structure(source, Selection(model=model)).chains
    assert object_count == 2 + len(collect_findings(name, model).findings)
    assert cartoon_residue_count == len(chain.sequence)
    assert np.allclose(first_ca, chain.backbone[0, 1], atol=1e-3)


class CootMock:
    """Records the calls that work in Coot 1.1, with its signatures. As in GTK, a callback receives its button."""

    def __init__(self, monkeypatch):
        self.chains = []
        self.centres = []
        self.dialogs = []
        coot = SimpleNamespace(read_pdb=self.read_pdb, set_rotation_centre=self.set_rotation_centre)
        monkeypatch.setitem(sys.modules, "coot", coot)
        monkeypatch.setitem(sys.modules, "coot_gui", SimpleNamespace(dialog_box_of_buttons=self.open_dialog))

    def read_pdb(self, path, /):
        self.chains += hbindex.read(path).chains

    def set_rotation_centre(self, x, y, z, /):
        self.centres.append([float(x), float(y), float(z)])

    def open_dialog(self, window_name, geometry, buttons, close_button_label):
        assert [type(value) for value in (window_name, *geometry, close_button_label)] == [str, int, int, str]
        assert all(isinstance(label, str) and callable(callback) for label, callback in buttons)
        self.dialogs.append(buttons)


@pytest.mark.slow
def test_coot_buttons_centre_on_findings_by_ascending_p_value(run_cli, monkeypatch):
    run_cli("validate", DEHYDROGENASE, CHEMOKINE, "--script", "show.py")
    coot = CootMock(monkeypatch)
    exec(Path("show.py").read_text(), {})
    (buttons,) = coot.dialogs
    for _, callback in buttons:
        callback(object())
    expected = [
        finding.endpoint_coordinates.mean(axis=0)
        for finding in collect_findings([DEHYDROGENASE, CHEMOKINE]).get_sorted_findings()
    ]
    assert np.allclose(coot.centres, [expected[0], *expected], atol=1e-3)
    assert buttons[0][0].startswith("s2_2SDF A SER 6-TYR 7")


def test_coot_reads_the_model_that_was_validated(run_cli, monkeypatch):
    run_cli("validate", CHEMOKINE, "--model", 5, "--script", "show.py")
    coot = CootMock(monkeypatch)
    exec(Path("show.py").read_text(), {})
    assert np.allclose(coot.chains[0].backbone, hbindex.read(CHEMOKINE, model=5).chains[0].backbone, atol=1e-3)


@pytest.mark.slow
def test_pymol_and_chimerax_number_findings_by_p_value_across_inputs(run_cli):
    run_cli("validate", DEHYDROGENASE, CHEMOKINE, "--script", "show.pml", "--script", "show.cxc")
    expected = [
        finding.endpoint_coordinates for finding in collect_findings([DEHYDROGENASE, CHEMOKINE]).get_sorted_findings()
    ]
    suspects = ast.literal_eval(re.search(r"(?ms)^suspects = (.*?^\])", Path("show.pml").read_text())[1])
    assert np.allclose([suspect[2:] for suspect in suspects], expected, atol=1e-3)
    views = re.findall(r"(?s)position (\S+).*?position (\S+).*?name suspect(\d+)", Path("show.cxc").read_text())
    ends_by_rank = {int(rank): [ast.literal_eval(end) for end in ends] for *ends, rank in views}
    assert np.allclose([ends_by_rank[rank + 1] for rank in range(len(expected))], expected, atol=1e-3)


def test_chimerax_script_first_closes_exactly_the_ids_that_it_uses(run_cli):
    run_cli("validate", DEHYDROGENASE, CHEMOKINE, "--script", "show.cxc")
    _, first_command, *commands = Path("show.cxc").read_text().splitlines()
    assert first_command == "close #1000-1003"
    assert set(re.findall(r"#(\d+)", "\n".join(commands))) == {"1000", "1001", "1002", "1003"}


@pytest.mark.slow
def test_only_a_generated_python_script_is_overwritten(run_cli):
    for _ in range(2):
        run_cli("validate", DEHYDROGENASE, "--script", "show.py")
    Path("user_script.py").write_text("print(1)")
    assert "not overwritten" in run_cli("validate", DEHYDROGENASE, "--script", "user_script.py", code=1).err
    assert Path("user_script.py").read_text() == "print(1)"


@pytest.mark.slow
def test_chimerax_script_uses_sidecar_files_for_unquotable_paths_without_overwriting(run_cli):
    path = Path('a";\ndelete #1; b.pdb.gz')
    shutil.copy(DEHYDROGENASE, path)
    Path("s1_a___delete__1__b.cif").write_text("user data")
    for _ in range(2):
        run_cli("validate", path, CHEMOKINE, "--script", "show.cxc", "--script", "show.pml")
    _, *lines = Path("show.cxc").read_text().splitlines()
    commands = [command.split() for command in ";".join(lines).split(";")]
    assert {words[0] for words in commands} == {"close", "open", "marker", "label", "view", "show", "cartoon"}
    opened_paths = [words[1].strip('"') for words in commands if words[0] == "open"]
    assert opened_paths == ["s1_a___delete__1__b_2.cif", "s2_2SDF.cif"]
    assert len(list(Path().glob("*.cif"))) == 3
    assert Path("s1_a___delete__1__b.cif").read_text() == "user data"
    assert hbindex.bonds(opened_paths[0])["observed_x"] == hbindex.bonds(DEHYDROGENASE)["observed_x"]
    finding_count = len(collect_findings([path, CHEMOKINE]).findings)
    assert sum(words[:2] == ["marker", "link"] for words in commands) == finding_count


@pytest.mark.slow
def test_chimerax_script_opens_a_quotable_input_directly(run_cli):
    run_cli("validate", DEHYDROGENASE, "--script", "show.cxc")
    assert f'open "{DEHYDROGENASE.resolve()}"' in Path("show.cxc").read_text()
