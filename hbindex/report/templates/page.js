// The report's 3D viewer and its sortable tables. A polyline is a list of [x, y, z], with null at each break.
"use strict";

const models = JSON.parse(document.getElementById("scenes").textContent); // written by scene.py
const viewer = document.getElementById("viewer");
const modelSelect = document.getElementById("model");
const CLOSE_UP_RADIUS = 9; // Å from a finding to the edge of the view
// Even a hidden axis is slow to set up if it has labels.
const HIDDEN_AXIS = { visible: false, showspikes: false, showticklabels: false, tickvals: [], title: { text: "" } };

/** Make a Plotly trace of `polyline`, with optional `hoverLabels`, one per point. */
function makeTrace(polyline, colour, width, hoverLabels) {
  const [x, y, z] = [0, 1, 2].map((axisIndex) => polyline.map((point) => point && point[axisIndex]));
  const style = { line: { color: colour, width }, marker: { color: colour, size: width } };
  const hover = { text: hoverLabels, hoverinfo: hoverLabels ? "text" : "skip" };
  return { type: "scatter3d", mode: "lines", x, y, z, ...style, ...hover };
}

/** Draw the model at `modelIndex`: whole, or in close-up around `selectedFinding` if there is one. */
function drawModel(modelIndex, selectedFinding) {
  const model = models[modelIndex];
  const { centre, radius } = selectedFinding ? { centre: selectedFinding.centre, radius: CLOSE_UP_RADIUS } : model;
  const joinPolylines = (findings) => findings.flatMap((finding) => [...finding.polyline, null]);
  const traces = [
    makeTrace(model.backbone, "#7d838c", selectedFinding ? 6 : 3, model.hoverLabels),
    makeTrace(model.bonds, "#7fb0dd", selectedFinding ? 3 : 1.5),
    makeTrace(joinPolylines(model.findings.filter((finding) => finding.isPeptideUnit)), "#c0392b", 9),
    makeTrace(joinPolylines(model.findings.filter((finding) => !finding.isPeptideUnit)), "#e08e0b", 9),
    makeTrace(selectedFinding ? selectedFinding.repairedPolyline : [], "#1b9f4b", 9),
  ];
  const scene = { aspectmode: "cube", dragmode: "orbit", camera: { eye: { x: 0.8, y: 0.8, z: 0.55 } } };
  ["xaxis", "yaxis", "zaxis"].forEach((axisName, axisIndex) => {
    scene[axisName] = { ...HIDDEN_AXIS, range: [centre[axisIndex] - radius, centre[axisIndex] + radius] };
  });
  if (selectedFinding) {
    const [x, y, z] = centre;
    const text = selectedFinding.label;
    scene.camera = selectedFinding.camera;
    scene.annotations = [{ x, y, z, text, ax: 70, ay: -70, arrowwidth: 1, arrowhead: 0, bgcolor: "#fffc" }];
  }
  modelSelect.value = modelIndex;
  const layout = { scene, showlegend: false, margin: { l: 0, r: 0, t: 0, b: 0 } };
  const options = { displayModeBar: false, responsive: true, plotGlPixelRatio: Math.max(1, devicePixelRatio) };
  return Plotly.react(viewer, traces, layout, options);
}

/** Show the finding of the table row `row`, or the whole model if `row` is null. */
function selectFinding(row) {
  document.querySelector("#suspects .selected")?.classList.remove("selected");
  document.querySelector("#details > :not([hidden])")?.toggleAttribute("hidden", true);
  if (!row) return drawModel(Number(modelSelect.value));
  const { model: modelIndex, finding: findingIndex } = row.dataset;
  row.classList.add("selected");
  document.getElementById(`detail-${modelIndex}-${findingIndex}`).hidden = false;
  return drawModel(Number(modelIndex), models[modelIndex].findings[findingIndex]);
}

/** Sort a table by the column of the cell `header`: ascending, or descending if it is ascending already. */
function sortTable(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const getKey = (row) => row.cells[header.cellIndex].dataset.key;
  const compareKeys = (a, b) => (isNaN(a - b) ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  for (const cell of header.parentElement.cells) cell.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  for (const row of [...body.rows].sort((a, b) => sign * compareKeys(getKey(a), getKey(b)))) body.append(row);
}

for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sortTable(header));
for (const row of document.querySelectorAll("#suspects tbody tr")) {
  row.addEventListener("click", () => selectFinding(row));
  row.addEventListener("keydown", (event) => event.key === "Enter" && selectFinding(row));
}
modelSelect.addEventListener("change", () => selectFinding(null));
document.getElementById("reset-view").addEventListener("click", () => selectFinding(null));
drawModel(0).then(() => (viewer.dataset.drawn = "yes"));
