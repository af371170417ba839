"""The validation report: one self-contained HTML page, which makes no network request."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs

from hbindex import __version__
from hbindex.report import drawings
from hbindex.report.scene import build_scene
from hbindex.structure.chain import Chain
from hbindex.structure.file_labels import FileLabels, format_entry
from hbindex.support.errors import format_truncated_list
from hbindex.validation.findings import Finding
from hbindex.validation.results import ReportModel, ValidationCollector, label_model_files, rank_findings

type _ChainIdentity = tuple[str, str | None, int, str]  # entry, file, model number and chain name

# Matches a message's hint about a keyword argument, which a reader of the page cannot act on.
_OPTION_HINT = re.compile(r" \(`[a-z_]+=` [\w ]+\)")
_SCOPE_MESSAGE = (
    "Side chains, ligands, water and nucleic acids are not checked, and their bonds and clashes are not seen."
)
_MAX_TITLE_ENTRIES = 3


def render_report(collector: ValidationCollector) -> str:
    """Render the HTML report for ``collector``, which must have been created with ``keeps_models``."""
    models = collector.models
    template_directory = files(__package__) / "templates"
    ranked_findings = rank_findings(models)
    file_labels = label_model_files(models)
    model_names = [model.format_name(file_labels) for model in models]
    verdict_rows = collector.chains.to_pylist()
    chains_with_verdict = {(row["entry"], row["file"], row["model"], row["chain"]) for row in verdict_rows}
    entry_names = dict.fromkeys(_format_entry_name(model, file_labels) for model in models)
    scenes_json = json.dumps([build_scene(model) for model in models], separators=(",", ":"))
    template = Template((template_directory / "page.html").read_text(encoding="utf-8"))
    return template.substitute(
        title=escape(format_truncated_list(list(entry_names), _MAX_TITLE_ENTRIES)),
        verdict_table=_render_verdict_table(verdict_rows, file_labels),
        findings_table=_render_findings_table(model_names, ranked_findings),
        model_options=_render_model_options(model_names),
        finding_details="\n".join(_render_finding_details(*item) for item in ranked_findings),
        omissions=_render_omissions(models, file_labels),
        chord_diagrams="\n".join(_iter_chain_sections(models, model_names, chains_with_verdict)),
        unusual_p_value=drawings.UNUSUAL_P_VALUE,
        version=__version__,
        scenes_json=scenes_json.replace("<", "\\u003c"),  # so that no name can close the script element
        plotly_script=get_plotlyjs(),
        page_script=(template_directory / "page.js").read_text(encoding="utf-8"),
    )


def _format_entry_name(model: ReportModel, file_labels: FileLabels) -> str:
    return format_entry(model.chains[0].entry, model.chains[0].file, file_labels)


def _render_cell(text: object, sort_key: object = None, css_class: str = "") -> str:
    """Render a ``<td>`` with the escaped ``text``. Its column sorts by ``sort_key``, or by ``text`` if that is None."""
    key = text if sort_key is None else sort_key
    return f'<td class="{css_class}" data-key="{escape(str(key))}">{escape(str(text))}</td>'


def _render_table(element_id: str, headings: list[str], rows: Iterable[str]) -> str:
    """Render a sortable ``<table>`` from its column ``headings`` and its rendered ``rows``."""
    header = "".join(f"<th><button>{heading}</button></th>" for heading in headings)
    return "\n".join([f'<table id="{element_id}"><thead><tr>{header}</tr></thead><tbody>', *rows, "</tbody></table>"])


def _render_verdict_table(verdict_rows: list[dict[str, Any]], file_labels: FileLabels) -> str:
    """Render the table of chains from ``verdict_rows``, the rows of ``validate(by_chain=True)``."""

    def render_row(row: dict[str, Any]) -> str:
        """Render the HTML table row of one chain, from its ``row`` of the chain table."""
        cells = [
            _render_cell(format_entry(row["entry"], row["file"], file_labels)),
            _render_cell(row["model"]),
            _render_cell(row["chain"]),
            _render_cell(row["verdict"], css_class=row["verdict"]),
        ]
        for outlier_count, tested_count, percentile in (
            (row["suspect_units"], row["units"], row["unit_percentile"]),
            (row["outliers"], row["bonds"], row["percentile"]),
        ):
            cells.append(_render_cell(f"{outlier_count:,} of {tested_count:,}", sort_key=outlier_count))
            cells.append(_render_cell("" if percentile is None else f"{percentile:.0f}%", sort_key=percentile or 0))
        return f"<tr>{''.join(cells)}</tr>"

    percentile_heading = "Worse than this share of good chains"
    headings = ["Entry", "Model", "Chain", "Verdict"]
    headings += ["Suspect units", percentile_heading, "Outlier bonds", percentile_heading]
    return _render_table("verdicts", headings, map(render_row, verdict_rows))


def _render_findings_table(model_names: Sequence[str], ranked_findings: list[tuple[int, int, Finding]]) -> str:
    """Render a row for each of ``ranked_findings``, with an Entry column if there are several ``model_names``."""
    if not ranked_findings:
        return "<p>Nothing is under 0.01.</p>"
    has_entry_column = len(model_names) > 1
    rows = []
    for model_index, finding_index, finding in ranked_findings:
        cells = [_render_cell(f"{finding.p_value:.1g}", sort_key=finding.p_value)]
        if has_entry_column:
            cells.append(_render_cell(model_names[model_index]))
        cells.append(_render_cell(finding.chain.name))
        cells.append(_render_cell(finding.location_label, sort_key=finding.first_residue.residue_index))
        cells.append(_render_cell(finding.reason))
        rows.append(f'<tr tabindex="0" data-model="{model_index}" data-finding="{finding_index}">{"".join(cells)}</tr>')
    headings = ["p-value", "Entry", "Chain", "Residues", "Why"]
    if not has_entry_column:
        headings.remove("Entry")
    return _render_table("suspects", headings, rows)


def _render_model_options(model_names: Sequence[str]) -> str:
    return "".join(f'<option value="{index}">{escape(name)}</option>' for index, name in enumerate(model_names))


def _render_finding_details(model_index: int, finding_index: int, finding: Finding) -> str:
    """Render the hidden panel that describes ``finding`` and its related findings when its table row is selected."""
    descriptions = "".join(map(_render_outlier_description, [finding, *finding.related_findings]))
    return f'<div id="detail-{model_index}-{finding_index}" hidden>{descriptions}</div>'


def _render_outlier_description(finding: Finding) -> str:
    """Render a caption for ``finding`` and, for a bond, a plot of its predicted and observed rotations."""
    location = escape(f"Chain {finding.chain.name}, {finding.location_label}")
    caption = f"<b>{location}</b>: {escape(finding.problem)}."
    if finding.predicted_density is None or finding.observed_rotation is None:
        return f'<p class="legend">{caption} The turn is right-handed about the line from CA to CA.</p>'
    legend = "Blue: the rotations that such a bond usually has, by their angle from the likeliest. Red: this one."
    svg = drawings.draw_density_svg(finding.predicted_density, finding.observed_rotation)
    return f"<figure>{svg}<figcaption>{caption} {legend}</figcaption></figure>"


def _render_omissions(models: Sequence[ReportModel], file_labels: FileLabels) -> str:
    """Render the list of what was omitted from the files of ``models``, without duplicates."""
    messages = dict.fromkeys(
        f"{_format_entry_name(model, file_labels)}: {_OPTION_HINT.sub('', message)}"
        for model in models
        for message in model.omission_messages
    )
    items = "".join(f"<li>{escape(message)}</li>" for message in [*messages, _SCOPE_MESSAGE])
    return f"<ul>{items}</ul>"


def _iter_chain_sections(
    models: Sequence[ReportModel], model_names: Sequence[str], chains_with_verdict: set[_ChainIdentity]
) -> Iterator[str]:
    """Yield a chord diagram's section for each chain of ``models`` that donates a bond or has a verdict."""
    for model, model_name in zip(models, model_names, strict=True):
        findings_by_chain: dict[Chain, list[Finding]] = {chain: [] for chain in model.chains}
        for finding in model.findings:
            findings_by_chain[finding.chain].append(finding)
        for chain_index, chain in enumerate(model.chains):
            has_verdict = (chain.entry, chain.file, chain.model, chain.name) in chains_with_verdict
            has_bonds = model.bond_bounds[chain_index] < model.bond_bounds[chain_index + 1]
            if has_verdict or has_bonds:
                heading = escape(f"{model_name}, chain {chain.name}")
                svg = drawings.draw_chord_svg(model, chain_index, findings_by_chain[chain])
                yield f'<section class="chain"><h3>{heading}</h3>{svg}</section>'
