"""The page that pagediff --html writes, used in headless Chromium."""

import html
import json
import os
import random
import re
import shutil
import subprocess

import pytest

from harness import Server, copy_tree
from pagediff_support import PAGE, flip_map_bits, map_page, overwrite

HELPERS = """
const $ = (selector) => document.querySelector(selector);
const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
// The middle of the first cell that is painted in a state's colour.
function findCell(state) {
  const probe = document.createElement("canvas").getContext("2d");
  probe.fillStyle = getComputedStyle(document.body).getPropertyValue("--" + state);
  probe.fillRect(0, 0, 1, 1);
  const pixels = (pen, w, h) => new Uint32Array(pen.getImageData(0, 0, w, h).data.buffer);
  const { width, height } = $("#map");
  const at = pixels($("#map").getContext("2d"), width, height).indexOf(pixels(probe, 1, 1)[0]);
  const box = $("#map").getBoundingClientRect();
  return { clientX: box.left + at % width + 4, clientY: box.top + Math.floor(at / width) + 4 };
}
const enter = (selector, value, event) => {
  $(selector).value = value;
  $(selector).dispatchEvent(event);
};
const clickCell = (state) => $("#map").dispatchEvent(new MouseEvent("click", findCell(state)));
"""


def browse(page, steps, scratch, size="1200,800"):
    """Loads the page, runs `steps` in it, and returns the object `seen` that they fill."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
    driven = scratch / "driven.html"
    driven.write_text(page.read_text() + f"""<script>{{ {HELPERS}
        const seen = {{}};
        try {{ {steps} }} catch (error) {{ seen.error = String(error); }}
        document.body.replaceChildren(Object.assign(document.createElement("output"),
                                                    {{ textContent: JSON.stringify(seen) }}));
        }}</script>""")
    result = subprocess.run(
        [chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={scratch}/profile",
         f"--window-size={size}", "--dump-dom", driven.as_uri()],
        capture_output=True, text=True, timeout=120, check=True)
    seen = json.loads(html.unescape(re.search("<output>(.*)</output>", result.stdout, re.S)[1]))
    assert "error" not in seen
    return seen


@pytest.mark.one_release
def test_a_click_shows_the_details_and_names_stay_text(release, clusters, tools, scratch):
    name = "</script><img src=x onerror=alert(1)><!--"
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        heap = server.sql(f"""
            CREATE TABLE "{name}" AS SELECT generate_series(1, 5000) AS id;
            VACUUM FREEZE "{name}";
            DELETE FROM "{name}" WHERE ctid = '(7,3)';
            SELECT pg_relation_filepath('"{name}"')""")
    flip_map_bits(data / f"{heap}_vm", 7, 3)
    page = scratch / "report.html"
    tools.pagediff("--check", "-q", "-p", data, "--html", page, data, status=1)
    assert not re.search("https?:", page.read_text())
    seen = browse(page, """
        seen.name = $("#name").textContent;
        seen.images = document.images.length;
        seen.legend = texts("#legend li");
        clickCell("frozen");
        seen.frozen = $("#chosen").textContent;
        clickCell("damaged");
        seen.damaged = [$("#chosen").textContent, ...texts("#findings li")];
        $("#filter").value = "PG_PROC_OID";
        $("#filter").dispatchEvent(new Event("input"));
        $("nav button").click();
        seen.other = [$("#name").textContent, $("#chosen").textContent];""", scratch)
    assert seen["name"] == f'postgres.public."{name}"' and seen["images"] == 0
    assert seen["legend"] == ["plain 0", "visible 0", "frozen 22", "differing 0", "damaged 1"]
    assert seen["frozen"] == "Block 0: frozen"
    assert seen["damaged"][0] == "Block 7: damaged"
    assert re.match("block 7, item 3: marked all-visible.*by Heap/DELETE", seen["damaged"][2])
    assert seen["other"][0].endswith("pg_catalog.pg_proc_oid_index")
    assert seen["other"][1] == "No findings"


def test_one_block_among_a_million_is_a_click_away(tools, scratch):
    rng = random.Random(1)
    # No two neighbours alike for long: the worst case for the encoding.
    sound_bytes = [byte for byte in range(256) if all(byte >> n & 3 != 2 for n in (0, 2, 4, 6))]
    content = b"".join(map_page(bytes(rng.choices(sound_bytes, k=PAGE - 24))) for _ in range(31))
    for name in ("1_vm", "2_vm"):
        (scratch / name).write_bytes(content)
    for block in (654321, 1000000):
        flip_map_bits(scratch / "2_vm", block, 1)
    page = scratch / "report.html"
    tools.pagediff("--html", page, scratch / "1_vm", scratch / "2_vm", status=1)
    assert page.stat().st_size < 1_500_000
    seen = browse(page, """
        seen.about = $("#about").textContent;
        seen.elements = document.querySelectorAll("*").length;
        seen.height = $("#map").clientHeight;
        const cell = findCell("differing");
        for (const detail of [1, 2]) {
          $("#map").dispatchEvent(new MouseEvent("click", { ...cell, detail }));
        }
        seen.clicked = [$("#chosen").textContent, ...texts("#findings li")];
        $("#next").click();
        seen.next = $("#chosen").textContent;
        $("#map").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" }));
        seen.left = $("#go").value;
        $("#out").click();
        seen.scale = $("#scale").textContent;
        $("#previous").click();
        seen.previous = [$("#chosen").textContent, $("#position").textContent];
        enter("#go", 2000000, new Event("change"));
        seen.alert = $("#alert").textContent;""", scratch)
    assert seen["about"].startswith("1,012,8")
    assert seen["elements"] < 100 and seen["height"] < 600
    assert seen["clicked"][0] == "Block 654321: differing"
    assert seen["clicked"][1].startswith("heap block 654321: ")
    assert (seen["next"], seen["left"]) == ("Block 1000000: differing", "999999")
    assert seen["scale"].startswith("blocks 0 to 1,012,8")
    assert seen["previous"] == ["Block 654321: differing", "1 of 2"]
    assert seen["alert"].startswith("The blocks are 0 to 10128")


@pytest.mark.one_release
def test_every_finding_can_be_read_in_a_narrow_window(release, clusters, tools, scratch):
    a = clusters.create(scratch / "a")
    with Server(release, a) as server:
        spaced, lost, frozen = server.sql("""
            CREATE TABLE "Café" AS SELECT 'a b  c' AS v;
            CREATE TABLE lost AS SELECT generate_series(1, 500) AS id;
            CREATE TABLE frozen AS SELECT 1 AS id; VACUUM FREEZE frozen;
            SELECT pg_relation_filepath('"Café"'), pg_relation_filepath('lost'),
                   pg_relation_filepath('frozen')""").split("|")
    b = copy_tree(a, scratch / "b")
    overwrite(b / spaced, (b / spaced).read_bytes().index(b"a b  c"), b"a  b c")
    (b / lost).unlink()
    overwrite(b / f"{frozen}_vm", 25, b"\xff" * 75)
    page = scratch / "report.html"
    tools.pagediff("--html", page, a, b, status=1)
    seen = browse(page, """
        seen.title = document.title;
        seen.header = texts("#inputs li");
        seen.first = $("button, input, [tabindex]").id;
        seen.listed = [texts("#findings li").length];
        $("#more").click();
        seen.listed.push(texts("#findings li").length);
        enter("#filter", "nothing like it", new Event("input"));
        seen.matches = $("#matches").textContent;
        enter("#filter", "  CAFE ", new KeyboardEvent("keydown", { key: "Enter" }));
        $("#next").click();
        seen.values = [...$("#current").children].map((line) => line.innerText);
        const { top, bottom } = $("#current").getBoundingClientRect();
        seen.inView = top >= 0 && bottom <= innerHeight + 1;
        seen.position = $("#position").textContent;
        enter("#filter", "public.lost", new KeyboardEvent("keydown", { key: "Enter" }));
        seen.legend = texts("#legend li");""", scratch, size="500,600")
    assert str(a) in seen["title"] and "302 differences" in seen["title"]
    assert seen["header"][:2] == [f"A: {a}", f"B: {b}"]
    assert re.match(r"\d{4}-\d\d-\d\d \d\d:", seen["header"][2])
    assert (seen["first"], seen["listed"]) == ("next", [200, 300])
    assert seen["matches"] == "No relation matches."
    assert seen["values"] == ["A: a b  c", "B: a  b c"] and seen["inView"]
    assert seen["position"] == "302 of 302"
    assert seen["legend"][0] == "plain 0"
    assert seen["legend"][-1] == f"missing {(a / lost).stat().st_size // PAGE}"

    flip_map_bits(a / f"{frozen}_vm", 0, 1)
    tools.pagediff("--repair", "--quick", "--html", page, a)
    seen = browse(page, 'seen.legend = texts("#legend li");', scratch)
    assert {"repaired 1", "damaged 0"} <= set(seen["legend"])
