// The page that report_html.cpp fills in.
R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>pagediff</title>
<style>
:root {
  color-scheme: light dark;
  --paper: #fff; --ink: #1c2128; --faint: #59636e; --line: #d8dee4; --chosen: #eef3f8;
  --plain: #dde2e7; --visible: #a5d3f0; --frozen: #3f87c5; --differing: #f2a516; --damaged: #c8202f;
}
@media (prefers-color-scheme: dark) {
  :root {
    --paper: #14181d; --ink: #e6eaef; --faint: #9aa5b1; --line: #323a44; --chosen: #222b35;
    --plain: #39424d; --visible: #8fc2e3; --frozen: #2f73b0; --damaged: #f04a57;
  }
}
* { box-sizing: border-box; }
body {
  margin: 0; height: 100vh; display: grid; grid-template: auto 1fr / minmax(14rem, 20rem) 1fr;
  font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
}
header { grid-column: 1 / -1; padding: .7rem 1rem; border-bottom: 1px solid var(--line); }
h1, h2, h3, p, ul { margin: 0; padding: 0; overflow-wrap: anywhere; }
h1 { font-size: 1.15rem; }
h2 { font-size: 1.05rem; }
h3 { font-size: 1rem; margin: .7rem 0 .3rem; }
ul { list-style: none; }
button, input { font: inherit; color: inherit; }
.faint { color: var(--faint); }
#notes li { border-left: 3px solid var(--differing); padding-left: .5rem; margin-top: .3rem; }
nav { overflow-y: auto; border-right: 1px solid var(--line); padding: .6rem; }
nav input { width: 100%; margin-bottom: .4rem; }
nav button {
  display: block; width: 100%; padding: .3rem .4rem; border: 0; border-radius: 4px;
  background: none; text-align: left; cursor: pointer; overflow-wrap: anywhere;
}
nav button:hover, nav button[aria-current] { background: var(--chosen); }
nav b { float: right; margin-left: .4rem; color: var(--damaged); }
nav canvas { display: block; width: 100%; height: 6px; image-rendering: pixelated; }
main { overflow-y: scroll; padding: .7rem 1rem; min-width: 0; }
#legend, #controls { display: flex; flex-wrap: wrap; gap: .3rem .9rem; margin: .5rem 0; }
#controls { align-items: center; }
#legend i { display: inline-block; width: .8em; height: .8em; margin-right: .3em; }
#go { width: 7rem; }
#map { display: block; cursor: pointer; }
#findings li { padding: .2rem 0; border-top: 1px solid var(--line); overflow-wrap: anywhere; }
#findings { font: 13px/1.45 ui-monospace, monospace; }
[hidden] { display: none !important; }
@media (max-width: 40rem) {
  body { display: block; height: auto; }
  nav { max-height: 12rem; border: 0; }
}
</style>
</head>
<body>
<header>
  <h1 id="verdict">This report needs JavaScript.</h1>
  <p id="inputs" class="faint"></p>
  <ul id="notes"></ul>
</header>
<nav>
  <input id="filter" type="search" placeholder="Find a relation" aria-label="Find a relation">
  <div id="relations"></div>
</nav>
<main hidden>
  <h2 id="name"></h2>
  <p id="about" class="faint"></p>
  <div id="blocks">
    <ul id="legend"></ul>
    <div id="controls">
      <button id="next">Next finding</button>
      <button id="out">Zoom out</button>
      <label>Block <input id="go" type="number" min="0"></label>
      <span id="scale" class="faint"></span>
    </div>
    <canvas id="map" tabindex="0" aria-label="Blocks; the arrow keys move among them"></canvas>
  </div>
  <h3 id="chosen" aria-live="polite"></h3>
  <ul id="findings"></ul>
</main>
<script id="report" type="application/json">@REPORT@</script>
<script>
"use strict";
// Indexed by BlockState. A cell that stands for many blocks shows the highest.
const STATES = ["plain", "visible", "frozen", "differing", "damaged"];
const LETTERS = "pvfdx";
const FIRST_BAD_STATE = STATES.indexOf("differing");
// These keep the page small whatever the size of the cluster.
const MAX_CELLS = 2048, MAX_RELATIONS = 300, MAX_LINES = 200, STRIP_CELLS = 120;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const report = JSON.parse(byId("report").textContent);
// The map shows `span` blocks from `first`, `perCell` to a cell; `block` is the chosen one.
const view = { relation: null, first: 0, span: 0, block: null, perCell: 1, columns: 1, side: 1 };

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function palette() {
  const style = getComputedStyle(document.documentElement);
  return [...STATES, "ink"].map((name) => style.getPropertyValue("--" + name));
}

function statesOf(relation) {
  if (!relation.decoded) {
    relation.decoded = new Uint8Array(relation.blocks);
    let block = 0;
    for (const [, letter, length] of relation.states.matchAll(/([a-z])(\d*)/g)) {
      const end = block + Number(length || 1);
      relation.decoded.fill(LETTERS.indexOf(letter), block, end);
      block = end;
    }
  }
  return relation.decoded;
}

// Any finding colours its cell; otherwise the commonest state does.
function cellState(states, first, end) {
  const counts = countStates(states.subarray(first, end));
  const worst = counts.findLastIndex((count) => count > 0);
  return worst >= FIRST_BAD_STATE ? worst : counts.indexOf(Math.max(...counts));
}

function countStates(states) {
  const counts = STATES.map(() => 0);
  for (let block = 0; block < states.length; block++) counts[states[block]]++;
  return counts;
}

function strip(relation, colours) {
  const cells = Math.min(STRIP_CELLS, relation.blocks);
  const canvas = Object.assign(element("canvas"), { width: cells, height: 1 });
  const pen = canvas.getContext("2d");
  const edge = (cell) => Math.floor(cell * relation.blocks / cells);
  for (let cell = 0; cell < cells; cell++) {
    pen.fillStyle = colours[cellState(statesOf(relation), edge(cell), edge(cell + 1))];
    pen.fillRect(cell, 0, 1, 1);
  }
  return canvas;
}

function listRelations() {
  const wanted = byId("filter").value.toLowerCase();
  const found = report.relations.filter(
    ({ name, path }) => `${name} ${path}`.toLowerCase().includes(wanted));
  const colours = palette();
  byId("relations").replaceChildren(...found.slice(0, MAX_RELATIONS).map((relation) => {
    const button = element("button");
    if (relation.count) button.append(element("b", number(relation.count)));
    button.append(relation.name, strip(relation, colours));
    if (relation === view.relation) button.ariaCurrent = "true";
    button.onclick = () => {
      byId("relations").querySelector("[aria-current]")?.removeAttribute("aria-current");
      button.ariaCurrent = "true";
      openRelation(relation);
    };
    return button;
  }));
  if (found.length > MAX_RELATIONS) {
    byId("relations").append(element("p", `${number(found.length - MAX_RELATIONS)} more`, "faint"));
  }
}

function drawMap() {
  const { relation, first, span, block } = view;
  const end = Math.min(first + span, relation.blocks);
  const perCell = Math.max(1, Math.ceil(span / MAX_CELLS));
  const cells = Math.ceil((end - first) / perCell);
  const side = cells <= 512 ? 22 : 13;
  const columns = Math.max(1, Math.floor(byId("blocks").clientWidth / side));
  Object.assign(view, { perCell, columns, side });

  const canvas = byId("map");
  const [width, height] = [columns * side, Math.ceil(cells / columns) * side];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: width + "px", height: height + "px" });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const colours = palette();
  for (let cell = 0; cell < cells; cell++) {
    const from = first + cell * perCell;
    const [x, y] = [cell % columns * side, Math.floor(cell / columns) * side];
    if (block !== null && block >= from && block < from + perCell) {
      pen.fillStyle = colours.at(-1);
      pen.fillRect(x - 1, y - 1, side + 2, side + 2);
    }
    pen.fillStyle = colours[cellState(statesOf(relation), from, Math.min(from + perCell, end))];
    pen.fillRect(x + 1, y + 1, side - 2, side - 2);
  }
  byId("out").disabled = span >= relation.blocks;
  byId("scale").textContent = `blocks ${number(first)} to ${number(end - 1)}` +
    (perCell > 1 ? `, ${number(perCell)} to a cell; click to zoom in` : "");
}

function listFindings() {
  const { relation, block } = view;
  const state = block === null ? null : statesOf(relation)[block];
  const found = relation.findings.filter((finding) => block === null || finding.block === block);
  byId("chosen").textContent = block !== null ? `Block ${block}: ${STATES[state]}`
    : relation.count ? "Findings" : "No findings";
  const lines = found.slice(0, MAX_LINES).map(({ text, blame }) => {
    const line = element("li", text);
    if (blame) line.append(element("p", blame, "faint"));
    return line;
  });
  const more = (block === null ? relation.count : found.length) - lines.length;
  if (more > 0) lines.push(element("li", `${number(more)} more`, "faint"));
  if (state >= FIRST_BAD_STATE && !found.length) {
    lines.push(element("li", "Not listed: run pagediff with a higher --limit, or with -R.", "faint"));
  }
  byId("findings").replaceChildren(...lines);
}

function chooseBlock(block) {
  if (!Number.isInteger(block) || block < 0 || block >= view.relation.blocks) return;
  view.span = Math.min(MAX_CELLS, view.relation.blocks);
  view.first = block - block % MAX_CELLS;
  view.block = block;
  byId("go").value = block;
  drawMap();
  listFindings();
}

function showWhole() {
  Object.assign(view, { first: 0, span: view.relation.blocks, block: null });
  byId("go").value = "";
  drawMap();
  listFindings();
}

// The first block with a finding in a range, or else -1.
function firstBadBlock(first, end) {
  const place = statesOf(view.relation).subarray(first, end)
    .findIndex((state) => state >= FIRST_BAD_STATE);
  return place < 0 ? -1 : first + place;
}

function openRelation(relation) {
  view.relation = relation;
  document.querySelector("main").hidden = false;
  byId("blocks").hidden = relation.blocks === 0;
  byId("name").textContent = relation.name;
  byId("about").textContent =
    [relation.path, relation.blocks && `${number(relation.blocks)} blocks`].filter(Boolean).join(", ");
  byId("legend").replaceChildren(...countStates(statesOf(relation)).map((count, state) => {
    const entry = element("li", `${STATES[state]} ${number(count)}`, count ? "" : "faint");
    entry.prepend(element("i"));
    entry.firstChild.style.background = `var(--${STATES[state]})`;
    return entry;
  }));
  byId("next").disabled = firstBadBlock(0, relation.blocks) < 0;
  showWhole();
}

function blockUnder({ offsetX, offsetY }) {
  const { side, columns, first, perCell } = view;
  return first + (Math.floor(offsetY / side) * columns + Math.floor(offsetX / side)) * perCell;
}

byId("map").onclick = (event) => {
  const first = blockUnder(event);
  chooseBlock(Math.max(first, firstBadBlock(first, first + view.perCell)));
};
byId("map").onmousemove = (event) => {
  const block = blockUnder(event);
  event.target.title = block < view.relation.blocks ? `block ${block}` : "";
};
byId("map").onkeydown = (event) => {
  const { columns, block } = view;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!step) return;
  event.preventDefault();
  chooseBlock(block === null ? 0 : block + step);
};
byId("next").onclick = () => {
  const next = firstBadBlock((view.block ?? -1) + 1, view.relation.blocks);
  chooseBlock(next >= 0 ? next : firstBadBlock(0, view.relation.blocks));
};
byId("out").onclick = showWhole;
byId("go").onchange = (event) => chooseBlock(event.target.valueAsNumber);
byId("filter").oninput = listRelations;
window.onresize = () => view.relation && drawMap();

byId("verdict").textContent = "pagediff: " + report.verdict;
byId("inputs").textContent = report.inputs.join(" / ");
byId("notes").replaceChildren(...report.notes.map((note) => element("li", note)));
report.relations.sort((left, right) => right.count - left.count || right.blocks - left.blocks);
if (report.relations.length) openRelation(report.relations[0]);
listRelations();
</script>
</body>
</html>
)html"
