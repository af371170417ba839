"""The HTML report, in a real browser with the network off."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

import hbindex
from tests.helpers.samples import (
    BROWSER_FLAGS,
    CHEMOKINE,
    DEHYDROGENASE,
    THIOREDOXIN,
    build_structure,
    collect_findings,
    rotate_peptide_units,
    split_into_chains,
)

# Names that are HTML, which the report must display as text.
CHAIN_NAME = "<script>alert(1)</script>"
ENTRY_NAME = "<img src=x onerror=alert(2)>"
BACKBONE_RGB = (0x7D, 0x83, 0x8C)
OUTLIER_RGB = (0xC0, 0x39, 0x2B)
REPAIRED_RGB = (0x1B, 0x9F, 0x4B)


def build_flipped_structure():
    """Build a structure with one flipped peptide unit, named ``ENTRY_NAME`` and ``CHAIN_NAME``."""
    coordinates, *residue_columns = split_into_chains(THIOREDOXIN, [])
    structure = build_structure(rotate_peptide_units(coordinates, [23], 180), *residue_columns)
    return replace(structure, all_chains=[replace(structure.chains[0], name=CHAIN_NAME, entry=ENTRY_NAME)])


def record_unexpected_events(page):
    """Return a list that collects the errors, dialogs and network requests of ``page``."""
    events = []

    def on_console(message):
        if message.type == "error":
            events.append(message.text)

    def on_request(request):
        if not request.url.startswith(("file:", "data:")):
            events.append(request.url)

    def on_dialog(dialog):
        events.append(dialog.message)
        dialog.dismiss()

    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", on_dialog)
    return events


def capture_viewer(page):
    """Return a screenshot of the 3D viewer as RGB values from 0 to 255."""
    return imread(io.BytesIO(page.locator("#viewer").screenshot()))[..., :3] * 255


def count_pixels(image, rgb):
    return (np.abs(image - rgb).max(axis=2) < 25).sum()


def get_view_centre(page):
    return page.evaluate("['x', 'y', 'z'].map(k => viewer.layout.scene[k + 'axis'].range.reduce((a, b) => a + b) / 2)")


@pytest.mark.external
@pytest.mark.slow
def test_report_draws_selects_and_sorts_findings_offline():
    chromium_path = shutil.which("chromium") or pytest.skip("needs chromium")
    inputs = [CHEMOKINE, build_flipped_structure(), DEHYDROGENASE]
    bonds = hbindex.validate(inputs, report="report.html")
    findings = collect_findings(inputs).get_sorted_findings()
    expected_labels = [finding.location_label for finding in findings]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path, args=BROWSER_FLAGS) as browser,
    ):
        page = browser.new_context(offline=True, viewport={"width": 1300, "height": 1200}).new_page()
        unexpected_events = record_unexpected_events(page)
        page.goto(Path("report.html").absolute().as_uri())
        page.wait_for_selector("#viewer[data-drawn]", timeout=90_000)

        image = capture_viewer(page)
        assert count_pixels(image, BACKBONE_RGB) > 300
        assert count_pixels(image, OUTLIER_RGB) > 30
        assert count_pixels(image, REPAIRED_RGB) == 0
        rows = page.locator("#suspects tbody tr")
        assert rows.locator("td:nth-child(4)").all_inner_texts() == expected_labels

        bond_index = [finding.is_peptide_unit for finding in findings].index(False)
        flip_index = [finding.chain.name for finding in findings].index(CHAIN_NAME)
        for index in (bond_index, flip_index):
            finding = findings[index]
            rows.nth(index).click()
            assert np.allclose(get_view_centre(page), finding.endpoint_coordinates.mean(axis=0), atol=0.01)
            expected_plot_count = sum(not outlier.is_peptide_unit for outlier in [finding, *finding.related_findings])
            assert page.locator("#details .density:visible").count() == expected_plot_count
        assert count_pixels(capture_viewer(page), REPAIRED_RGB) > 100
        assert all(name in rows.nth(flip_index).inner_text() for name in (CHAIN_NAME, ENTRY_NAME))
        viewer_box = page.locator("#viewer").bounding_box()
        for x_offset in range(-40, 40, 8):  # the hover labels must be displayed as text too
            x = viewer_box["x"] + viewer_box["width"] / 2 + x_offset
            page.mouse.move(x, viewer_box["y"] + viewer_box["height"] / 2)

        page.locator("#suspects th").first.click()
        page.locator("#suspects th").first.click()
        assert rows.locator("td:nth-child(4)").all_inner_texts() == expected_labels[::-1]

        outlier_count = (bonds["p_value"].to_numpy() < 0.01).sum()
        assert page.locator(".chords path").count() == len(bonds)
        assert page.locator(".chords .outlier").count() == page.locator(".density").count() == outlier_count > 0
        assert "2SDF: used the first of 30 models\n" in page.locator("ul").inner_text()
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    assert unexpected_events == []
