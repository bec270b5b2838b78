"""The page in headless Chromium, with the network off."""

import json
import re
import shutil
import sys

import pytest
from launching import start, wait_until
from playwright.sync_api import expect, sync_playwright
from reporting import HOSTILE, PROGRAMS, marked, record, report, run

RESULTS = PROGRAMS / "keeps_results.py"

# The share of a canvas that has the colour of the first growing owner.
RED_SHARE = """canvas => {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const reds = new Uint32Array(pixels.buffer).filter((pixel) => pixel === 0xff2f48d9);
  return (4 * reds.length) / pixels.length;
}"""

COUNT_PIXELS = """(canvas, colours) => {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const isNear = (at, colour) => [16, 8, 0].every((shift, i) =>
    Math.abs(pixels[at + i] - ((colour >> shift) & 255)) < 6);
  return colours.map((colour) =>
    pixels.filter((alpha, at) => at % 4 === 3 && alpha > 128 && isNear(at - 3, colour)).length);
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(tenure, browser, tmp_path):
    page = browser.new_page(offline=True)
    problems, requests = [], []
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    file = tmp_path / "page.html"

    def load(recording):
        report(tenure, recording, "--html", file)
        assert file.stat().st_size < 10**7
        page.goto(file.as_uri())
        return page

    yield load
    page.close()
    assert (problems, requests) == ([], [file.as_uri()])


LIKE_WORKERS = """
import os, sys
os.fork()
weights = bytes(range(256)) * (80 << 10)
sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("flags", "key", "words"),
    [
        (["--share"], "saved_bytes", "--share saved up to 20 MiB"),
        ([], "shareable_bytes", "--share would probably save 20 MiB"),
    ],
)
def test_the_page_says_what_sharing_saves(tenure, open_page, tmp_path, flags, key, words):
    path = tmp_path / "run.rec"

    def is_recorded():
        result = run(tenure, "report", "--json", path)
        return result.returncode == 0 and json.loads(result.stdout)["memory"][key] > 19.5 * 2**20

    command = [tenure, "run", *flags, "--record", path, "--", sys.executable, "-c", LIKE_WORKERS]
    with start(command) as process:
        wait_until(is_recorded, "the saving is recorded")
        process.communicate("")
    expect(open_page(path).locator("#split")).to_contain_text(words)


def click_timeline(page, share):
    width = page.locator("#timeline").bounding_box()["width"]
    page.locator("#timeline").click(position={"x": 62 + share * (width - 70), "y": 100})


def test_a_leak_shows_in_the_verdict_the_holders_and_the_pool(tenure, open_page, tmp_path):
    page = open_page(record(tenure, tmp_path / "run.rec", sys.executable, RESULTS, "leak"))
    expect(page.locator("#verdict")).to_contain_text("Growing: 15 MiB")
    page.locator("#growing summary").first.click()
    expect(page.locator("#growing .own")).to_have_text(
        "{}:{} in step".format(*marked(RESULTS, "# leak"))
    )
    expect(page.locator("#holders summary").first).to_contain_text("48 MiB")
    assert 0.03 < page.locator("#pool").evaluate(RED_SHARE) < 0.2
    click_timeline(page, 0)
    expect(page.locator("#holders")).not_to_contain_text("48 MiB")
    page.locator("#to-peak").click()
    page.locator("#holders summary", has_text="in embedding").click()
    expect(page.locator("#holders .stack").first).to_contain_text("in main")
    page.locator("#pool").click(position={"x": 2, "y": 2})
    expect(page.locator("#block .stack")).to_be_visible()


def test_ten_million_events_give_a_page_that_answers_clicks(build_dir, open_page, tmp_path):
    run(build_dir / "bench/write_long", tmp_path / "run.rec", 10**7, check=True)
    page = open_page(tmp_path / "run.rec")
    assert 0.08 < page.locator("#timeline").evaluate(RED_SHARE) < 0.2
    for share, amount in ((0.25, r"(9[89]\d|10[01]\d) MiB"), (0.5, r"(1\.9|2\.0) GiB")):
        click_timeline(page, share)
        expect(page.locator("#holders .amount").first).to_have_text(re.compile(amount))
    page.keyboard.press("End")
    expect(page.locator("#moment-title")).to_contain_text("41.7 min")


def frame(page, text):
    return page.locator("#flame .frame", has_text=text)


def share_of_flame(page, text):
    whole = page.locator("#flame").bounding_box()["width"]
    return frame(page, text).first.bounding_box()["width"] / whole


def test_the_flame_graph_has_the_users_frames_first(tenure, open_page, tmp_path):
    page = open_page(record(tenure, tmp_path / "run.rec", sys.executable, RESULTS, "leak"))
    cache = "keeps_results.py:{} in embedding".format(marked(RESULTS, "# cache")[1])
    leak = "keeps_results.py:{} in step".format(marked(RESULTS, "# leak")[1])
    expect(frame(page, cache)).to_contain_text(re.compile("3[01] MiB"))
    tops = [frame(page, name).first.bounding_box()["y"] for name in ("in main", cache, "in full")]
    assert tops == sorted(set(tops))
    assert share_of_flame(page, "48 MiB") / share_of_flame(page, cache) == pytest.approx(1.6, 0.05)
    page.locator("#flame-libraries").uncheck()
    expect(frame(page, "in full")).to_have_count(0)
    frame(page, leak).click()
    assert share_of_flame(page, leak) == pytest.approx(1, 0.01)
    expect(page.locator("#flame-detail")).to_contain_text("kept.append(np.mean(hidden, axis=0))")
    page.locator("#flame-whole").click()
    assert share_of_flame(page, leak) < 0.2
    click_timeline(page, 0)
    expect(frame(page, leak)).to_have_count(0)
    page.locator("#to-end").click()
    expect(page.locator("#moment-title")).to_contain_text("The end")
    expect(frame(page, "48 MiB").first).to_be_visible()


def test_the_flame_graph_works_by_keyboard(tenure, open_page, tmp_path):
    page = open_page(record(tenure, tmp_path / "run.rec", sys.executable, RESULTS, "leak"))
    focused = page.locator(":focus")
    page.locator("#to-end").focus()
    for key, text in [
        ("Tab", "all that has an owner"),
        ("ArrowDown", "in <module>"),
        ("ArrowRight", "48 MiB"),
        ("Enter", "48 MiB"),
    ]:
        page.keyboard.press(key)
        expect(focused).to_contain_text(text)
    assert share_of_flame(page, "48 MiB") == pytest.approx(1, 0.01)
    page.keyboard.press("Escape")
    assert share_of_flame(page, "48 MiB") < 0.6
    page.keyboard.press("ArrowUp")
    expect(focused).to_contain_text("all that has an owner")
    page.keyboard.press("Tab")
    expect(focused).to_have_id("flame-libraries")


def test_each_worker_has_a_line_and_a_killed_one_is_marked(tenure, open_page, tmp_path):
    program = PROGRAMS / "killed_worker.py"
    page = open_page(record(tenure, tmp_path / "run.rec", sys.executable, program))
    expect(page.locator("#workers")).to_have_attribute("aria-label", re.compile("of 4 processes"))
    # The colours of four lines, and of the cross.
    colours = [0x3D7FD0, 0x2AA198, 0x8266D0, 0x6AA84F, 0xC2321F]
    assert all(page.locator("#workers").evaluate(COUNT_PIXELS, colours))
    expect(page.locator("#processes .bad", has_text="killed")).to_have_count(1)
    page.locator("#killed button").press("Enter")
    expect(page.locator("#killed button")).to_contain_text("killed")
    expect(frame(page, "in work").first).to_be_visible()


def test_estimates_and_inferred_lines_say_so(tenure, build_dir, open_page, tmp_path):
    # A small object is recorded only once it has outlived a reading of the process's memory.
    source = """import ctypes, sys, time
kept = [str(number) for number in range(400_000)]; time.sleep(1)
ctypes.CDLL(sys.argv[1]).pool_share(30 << 20, 0)
"""
    pool = build_dir / "tests/tools/collect/librecord_pool.so"
    page = open_page(record(tenure, tmp_path / "run.rec", sys.executable, "-c", source, pool))
    page.evaluate("chooseMoment(moments.find((moment) => moment.live === mostLive))")
    expect(page.locator("#holders summary", has_text="<string>:3")).to_contain_text("inferred")
    expect(frame(page, "worker threads (inferred)").first).to_contain_text("30 MiB")
    strings = page.locator("#holders summary", has_text="<string>:2")
    expect(strings).to_contain_text(re.compile(r"small objects\s*estimate ±\d+%"))
    expect(strings).not_to_contain_text("inferred")
    expect(page.locator("#split tr", has_text="estimated from samples")).to_contain_text("±")


def test_very_many_stacks_give_a_bounded_page_with_whole_sizes(build_dir, open_page, tmp_path):
    run(build_dir / "bench/write_long", tmp_path / "run.rec", 10**6, 200_000, check=True)
    page = open_page(tmp_path / "run.rec")
    gaps = page.evaluate("""moments.filter((moment) => moment.live > 0).map((moment) =>
        Math.abs(growFlame(moment.flame).get(0).bytes / moment.live - 1))""")
    assert len(gaps) > 400
    assert max(gaps) < 0.005


def test_names_from_the_program_stay_text(tenure, open_page, tmp_path):
    program = PROGRAMS / "hostile_names.py"
    page = open_page(record(tenure, tmp_path / "run.rec", sys.executable, program, HOSTILE))
    for part in ("#growing summary", "#holders summary", "#pool", "#timeline"):
        page.locator(part).first.click()
    own = page.locator("#growing .own")
    expect(own).to_contain_text('</script><img src=x onerror="window.ran=1"><!--')
    expect(own).to_contain_text("\\u202egnp.exe")
    page.locator("#to-peak").click()
    frame(page, "<img src=x").first.hover()
    expect(page.locator("#flame-detail")).to_contain_text("</script><img src=x")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_program_that_never_uses_the_pool_has_a_page(tenure, open_page, tmp_path):
    page = open_page(record(tenure, tmp_path / "run.rec", "true"))
    expect(page.locator("#verdict")).to_contain_text("Cannot tell")
    expect(page.locator("#verdict h1").first).to_have_css("color", "rgb(154, 98, 0)")
    expect(page.locator("#workers")).to_be_hidden()
    expect(page.locator("#pool-section")).to_be_hidden()
    click_timeline(page, 0.5)
    expect(page.locator("#holders")).to_contain_text("Nothing has an owner")
