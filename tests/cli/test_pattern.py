"""The command ``pattern``, and its plots."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_hex

import hbindex
from hbindex.patterns.parsing import parse_pattern
from hbindex.report import plots

HELIX, HAIRPIN = "3bIXaIXc:bXIaXIc_-4", "2bXaIX:XIaXb_-3_1XXXX"


@pytest.mark.slow
def test_table_shows_diagram_and_examples_and_writes_the_plot(example_snapshot, run_cli):
    text = run_cli("pattern", HELIX, "--index", example_snapshot, "--format", "table", "--plot", "helix.png").out
    assert "╔" in text
    assert "Examples" in text
    assert Path("helix.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_built_in_snapshot_has_counts_and_examples(run_cli):
    built_in = run_cli("pattern", HELIX, "--plot", "helix.svg")
    assert int(built_in.rows[0]["occurrences"]) > 500_000
    assert "Examples" in run_cli("pattern", HELIX, "--format", "table").out


def test_invalid_pattern_error_marks_the_position(run_cli):
    assert "^" in run_cli("pattern", "3bIXaIX", code=1).err


@pytest.mark.slow
def test_every_mode_is_listed_with_its_share(run_cli):
    (first, *_) = hbindex.pattern(HAIRPIN).to_pylist()
    stored = hbindex.sql(f"FROM modes WHERE pattern = '{HAIRPIN}' AND remote = 0 AND twist = -1 ORDER BY mode")
    assert [mode["occurrences"] for mode in first["modes"]] == stored["occurrences"].to_pylist()
    text = run_cli("pattern", HAIRPIN, "--format", "table").out
    for mode in first["modes"]:
        assert mode["share"] == round(mode["occurrences"] / first["occurrences"], 4)
        assert f"{mode['share']:.1%}" in text


@pytest.mark.parametrize(
    ("string", "sentences"),
    [
        (HAIRPIN, ["residue i+3 bonds to the C=O of residue i.", "Bond b: the N-H of i to the C=O of i+3.", "be any"]),
        ("3bIXaIXIbXIaXII_-3_4LAEP", ["Bond b: the N-H of i+2 to the C=O of i-1", "i+2 is one of LVIFM", "i+1 is P."]),
        (
            "2XRzXy:yXzIX_L",
            ["j is 6 or more residues earlier", "Bond y: the N-H of i to the C=O of j, tw", "(R): C=O j-1."],
        ),
        ("0a:a_3", ["The N-H of residue i-2 bonds"]),
    ],
)
def test_pattern_string_is_described_in_sentences(string, sentences, example_snapshot, run_cli):
    for text in (
        run_cli("pattern", string, "-i", example_snapshot).err,
        run_cli("pattern", string, "-i", example_snapshot, "-f", "table").out,
    ):
        assert [sentence for sentence in sentences if sentence not in " ".join(text.split())] == []


@pytest.mark.slow
def test_plot_draws_each_mode_in_a_distinct_colour_in_degrees():
    (row, *_) = hbindex.pattern(HAIRPIN).to_pylist()
    centres = np.array([[mode[f"centre_{axis}"] for axis in "xyz"] for mode in row["modes"]])
    xy_view = plots.draw_pattern_figure(parse_pattern(HAIRPIN), centres + 0.01, row).axes[1]
    (points,) = xy_view.collections
    centre_colours = [to_hex(marker.get_color()) for marker in xy_view.lines]
    assert len(set(centre_colours)) == 5
    assert [to_hex(colour) for colour in points.get_facecolors()] == centre_colours
    assert np.allclose([marker.get_xydata()[0] for marker in xy_view.lines], np.degrees(centres[:, :2]))
    assert np.allclose(points.get_offsets(), np.degrees(centres[:, :2] + 0.01))
    assert xy_view.lines[0].get_label() == "1: 52.8%, 13°"


def test_error_curve_is_in_degrees():
    (axes,) = plots.draw_error_curves({"match": np.radians([10.0, 40.0])}).axes
    assert np.interp([8, 20, 50], *axes.lines[0].get_data()).tolist() == [0, 50, 100]
    assert axes.get_xlabel() == "error (degrees)"
