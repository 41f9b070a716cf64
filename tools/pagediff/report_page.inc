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
  --repaired: #2e9e5b; --missing: #7a3ea1;
}
@media (prefers-color-scheme: dark) {
  :root {
    --paper: #14181d; --ink: #e6eaef; --faint: #9aa5b1; --line: #323a44; --chosen: #222b35;
    --plain: #39424d; --visible: #8fc2e3; --frozen: #2f73b0; --damaged: #f04a57; --missing: #b583d6;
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
h2, nav button, #inputs li, #notes li, .finding { white-space: break-spaces; }
#notes { max-height: 25vh; overflow-y: auto; }
#notes li { border-left: 3px solid var(--differing); padding-left: .5rem; margin-top: .3rem; }
nav { grid-area: 2 / 1; overflow-y: auto; border-right: 1px solid var(--line); padding: .6rem; }
nav input { width: 100%; margin-bottom: .4rem; }
nav button {
  display: block; width: 100%; padding: .3rem .4rem; border: 0; border-radius: 4px;
  background: none; text-align: left; cursor: pointer; overflow-wrap: anywhere;
}
nav button:hover, nav button[aria-current] { background: var(--chosen); }
nav b { float: right; margin-left: .4rem; color: var(--damaged); }
nav canvas { display: block; width: 100%; height: 6px; image-rendering: pixelated; }
main { grid-area: 2 / 2; overflow-y: scroll; padding: .7rem 1rem; min-width: 0; }
#legend, #controls { display: flex; flex-wrap: wrap; gap: .3rem .9rem; margin: .5rem 0; }
#steps { margin-bottom: .5rem; }
#controls { align-items: center; }
#legend i { display: inline-block; width: .8em; height: .8em; margin-right: .3em; }
#go { width: 7rem; }
#map { display: block; cursor: pointer; }
#alert { color: var(--damaged); }
/* Its height is fixed, so that the map never moves under the pointer. */
#current {
  height: 7.5em; overflow-y: auto; padding: .3rem .5rem; border-radius: 4px;
  background: var(--chosen);
}
#findings li { padding: .2rem 0; border-top: 1px solid var(--line); }
.finding { font: 13px/1.45 ui-monospace, monospace; overflow-wrap: anywhere; }
.finding p { margin-left: 1rem; }
.finding code { font: inherit; background: var(--line); border: 1px solid var(--faint); }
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
  <ul id="inputs" class="faint"></ul>
  <ul id="notes"></ul>
</header>
<main hidden>
  <div id="steps">
    <button id="next">Next finding</button>
    <button id="previous">Previous</button>
    <span id="position" class="faint"></span>
  </div>
  <h2 id="name"></h2>
  <p id="about" class="faint"></p>
  <p id="current" class="finding" aria-live="polite"></p>
  <div id="blocks">
    <ul id="legend"></ul>
    <div id="controls">
      <button id="out">Zoom out</button>
      <label>Block <input id="go" type="number" min="0"></label>
      <span id="scale" class="faint"></span>
      <span id="alert" role="alert"></span>
    </div>
    <canvas id="map" tabindex="0" aria-label="Blocks; the arrow keys move among them"></canvas>
  </div>
  <h3 id="chosen"></h3>
  <ul id="findings"></ul>
  <button id="more" hidden></button>
  <button id="all" hidden>All findings of this relation</button>
</main>
<nav>
  <input id="filter" type="search" placeholder="Find a relation" aria-label="Find a relation">
  <p id="matches" class="faint" role="status"></p>
  <div id="relations"></div>
</nav>
<script id="report" type="application/json">@REPORT@</script>
<script>
"use strict";
// Indexed by BlockState. A cell that stands for many blocks shows the highest.
const STATES = ["plain", "visible", "frozen", "repaired", "differing", "damaged", "missing"];
const LETTERS = "pvfrdxm";
const FIRST_BAD_STATE = STATES.indexOf("repaired");
const RARE_STATES = ["repaired", "missing"];
// These keep the page small whatever the size of the cluster.
const MAX_CELLS = 2048, MAX_RELATIONS = 300, MAX_LINES = 200, STRIP_CELLS = 120;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const report = JSON.parse(byId("report").textContent);
// The map shows `span` blocks from `first`, `perCell` to a cell; `block` is the chosen one.
// `finding` is the one that Next goes on from, and `lines` says how many are listed.
const view = {
  relation: null, first: 0, span: 0, block: null, perCell: 1, columns: 1, side: 1,
  finding: null, lines: MAX_LINES,
};
report.relations.sort((left, right) => right.count - left.count || right.blocks - left.blocks);
const allFindings = report.relations.flatMap((relation) => relation.findings.map(
  (finding) => Object.assign(finding, { relation })));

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

function hasCell({ block, relation }) {
  return block !== null && block < relation.blocks;
}

function stateWithoutCell(relation) {
  if (relation.missing) return "missing";
  if (relation.findings.every((finding) => finding.repaired)) return "repaired";
  return report.compares ? "differing" : "damaged";
}

function strip(relation, colours) {
  const cells = Math.min(STRIP_CELLS, relation.blocks);
  if (relation.missing || relation.findings.some((finding) => !hasCell(finding))) {
    const bar = element("canvas");
    bar.style.background = `var(--${stateWithoutCell(relation)})`;
    return bar;
  }
  const canvas = Object.assign(element("canvas"), { width: cells, height: 1 });
  const pen = canvas.getContext("2d");
  const edge = (cell) => Math.floor(cell * relation.blocks / cells);
  for (let cell = 0; cell < cells; cell++) {
    pen.fillStyle = colours[cellState(statesOf(relation), edge(cell), edge(cell + 1))];
    pen.fillRect(cell, 0, 1, 1);
  }
  return canvas;
}

function matchingRelations() {
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const wanted = plain(byId("filter").value.trim());
  return report.relations.filter(({ name, path }) => plain(`${name} ${path}`).includes(wanted));
}

function markOpenRelation() {
  for (const button of byId("relations").children) {
    button.ariaCurrent = button.relation === view.relation ? "true" : null;
  }
}

function visitRelation(relation) {
  openRelation(relation);
  showFinding(null);
  byId("steps").scrollIntoView({ block: "nearest" });
}

function listRelations() {
  const found = matchingRelations();
  const colours = palette();
  byId("relations").replaceChildren(...found.slice(0, MAX_RELATIONS).map((relation) => {
    const button = Object.assign(element("button"), { relation });
    if (relation.count) button.append(element("b", number(relation.count)));
    button.append(relation.name, strip(relation, colours));
    button.onclick = () => visitRelation(relation);
    return button;
  }));
  markOpenRelation();
  byId("matches").textContent = !found.length ? "No relation matches."
    : found.length > MAX_RELATIONS ? `The first ${MAX_RELATIONS} of ${number(found.length)}` : "";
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

function describeFinding({ text, a, b, rows, blame }) {
  const parts = [text];
  if (a !== undefined) {
    for (const [side, value] of [["A", a], ["B", b]]) {
      parts.push(element("p", `${side}: `));
      parts.at(-1).append(element("code", value));
    }
  }
  parts.push(...rows.map((row) => element("p", row)));
  if (blame) parts.push(element("p", blame, "faint"));
  return parts;
}

function findingsOfChosenBlock() {
  const { relation, block } = view;
  return relation.findings.filter((finding) => block === null || finding.block !== null &&
    finding.block <= block && block <= (finding.last ?? finding.block));
}

function listFindings(lines = MAX_LINES) {
  const { relation, block } = view;
  const state = block === null ? null : statesOf(relation)[block];
  const found = findingsOfChosenBlock();
  view.lines = lines;
  byId("chosen").textContent = block !== null ? `Block ${block}: ${STATES[state]}`
    : relation.count ? "Findings" : "No findings";
  const items = found.slice(0, lines).map((finding) => {
    const item = element("li", "", "finding");
    item.append(...describeFinding(finding));
    return item;
  });
  const isCut = block === null ? relation.count > found.length && found.length <= lines
    : state >= FIRST_BAD_STATE && !relation.missing && !found.length;
  if (isCut) {
    items.push(element("li", "Not all are listed: run pagediff with a higher --limit, or with -R.",
                       "faint"));
  }
  byId("findings").replaceChildren(...items);
  byId("more").hidden = found.length <= lines;
  byId("more").textContent = `Show more (${number(found.length - lines)} left)`;
  byId("all").hidden = block === null || !relation.count;
}

function showFinding(finding) {
  view.finding = finding;
  const total = number(allFindings.length);
  byId("position").textContent =
    finding ? `${number(allFindings.indexOf(finding) + 1)} of ${total}` : `${total} listed`;
  const hint = view.block !== null ? byId("chosen").textContent
    : view.relation.count ? "Choose a block, or go to the next finding." : "No findings";
  byId("current").replaceChildren(...(finding ? describeFinding(finding) : [hint]));
}

function zoomTo(block) {
  view.span = Math.min(MAX_CELLS, view.relation.blocks);
  view.first = block - block % MAX_CELLS;
  view.block = block;
  byId("go").value = block;
  byId("alert").textContent = "";
  drawMap();
  listFindings();
}

function chooseBlock(block) {
  if (block < 0 || block >= view.relation.blocks) return;
  zoomTo(block);
  showFinding(findingsOfChosenBlock()[0] ?? null);
}

function zoomOut() {
  Object.assign(view, { first: 0, span: view.relation.blocks });
  drawMap();
}

function showWhole() {
  view.block = null;
  byId("go").value = byId("alert").textContent = "";
  zoomOut();
  listFindings();
}

// Where the reader stands among all findings: between two of them, unless one is shown.
function placeAmongFindings() {
  if (view.finding) return allFindings.indexOf(view.finding);
  const { relation, block } = view;
  const earlier = report.relations.slice(0, report.relations.indexOf(relation));
  const ahead = relation.findings.findIndex((finding) => block === null || finding.block > block);
  return earlier.reduce((sum, { findings }) => sum + findings.length, 0) +
    (ahead < 0 ? relation.findings.length : ahead) - 0.5;
}

function step(direction) {
  const place = (direction > 0 ? Math.floor : Math.ceil)(placeAmongFindings()) + direction;
  const finding = allFindings.at(place % allFindings.length);
  if (finding.relation !== view.relation) openRelation(finding.relation);
  if (hasCell(finding)) zoomTo(finding.block); else showWhole();
  showFinding(finding);
  byId("current").scrollIntoView({ block: "nearest" });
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
  byId("about").textContent = [
    relation.path, relation.blocks && `${number(relation.blocks)} blocks`,
    relation.missing && "its file is missing",
  ].filter(Boolean).join(", ");
  byId("legend").replaceChildren(...countStates(statesOf(relation)).flatMap((count, state) => {
    const entry = element("li", `${STATES[state]} ${number(count)}`, count ? "" : "faint");
    entry.prepend(element("i"));
    entry.firstChild.style.background = `var(--${STATES[state]})`;
    return count || !RARE_STATES.includes(STATES[state]) ? [entry] : [];
  }));
  markOpenRelation();
  showWhole();
}

function blockUnder({ offsetX, offsetY }) {
  const { side, columns, first, perCell } = view;
  return first + (Math.floor(offsetY / side) * columns + Math.floor(offsetX / side)) * perCell;
}

byId("map").onclick = (event) => {
  // The first click of a double one has zoomed in, and another block lies under the pointer.
  if (event.detail > 1) return;
  const first = blockUnder(event);
  chooseBlock(Math.max(first, firstBadBlock(first, first + view.perCell)));
};
byId("map").onmousemove = (event) => {
  const block = blockUnder(event);
  event.target.title = block < view.relation.blocks ? `block ${block}` : "";
};
byId("map").onkeydown = (event) => {
  const { columns, block } = view;
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!move) return;
  event.preventDefault();
  chooseBlock(block === null ? 0 : block + move);
};
byId("next").onclick = () => step(1);
byId("previous").onclick = () => step(-1);
byId("out").onclick = zoomOut;
byId("all").onclick = showWhole;
byId("more").onclick = () => listFindings(view.lines + 5 * MAX_LINES);
byId("go").onchange = ({ target }) => {
  const block = target.valueAsNumber;
  if (Number.isInteger(block) && block >= 0 && block < view.relation.blocks) {
    chooseBlock(block);
  } else {
    byId("alert").textContent = `The blocks are 0 to ${view.relation.blocks - 1}.`;
  }
};
byId("filter").oninput = listRelations;
byId("filter").onkeydown = ({ key }) => {
  const [relation] = key === "Enter" ? matchingRelations() : [];
  if (relation) visitRelation(relation);
};
window.onresize = () => view.relation && drawMap();

document.title = `${report.inputs.join(" / ")}: ${report.verdict}`;
byId("verdict").textContent = "pagediff: " + report.verdict;
byId("inputs").replaceChildren(
  ...report.inputs.map((path, side) => element("li", (report.compares ? "AB"[side] + ": " : "") + path)),
  element("li", report.date));
byId("notes").replaceChildren(...report.notes.map((note) => element("li", note)));
byId("steps").hidden = byId("current").hidden = !allFindings.length;
listRelations();
if (report.relations.length) {
  openRelation(report.relations[0]);
  showFinding(null);
}
</script>
</body>
</html>
)html"
