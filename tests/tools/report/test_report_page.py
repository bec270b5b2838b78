"""The page in headless Chromium, with the network off."""

import re
import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright
from reporting import HOSTILE, PROGRAMS, marked, record, report, run

RESULTS = PROGRAMS / "keeps_results.py"

# The share of a canvas that has the colour of the first growing owner.
RED_SHARE = """canvas => {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const reds = new Uint32Array(pixels.buffer).filter((pixel) => pixel === 0xff2f48d9);
  return (4 * reds.length) / pixels.length;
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


def test_names_from_the_program_stay_text(tenure, open_page, tmp_path):
    program = PROGRAMS / "hostile_names.py"
    page = open_page(record(tenure, tmp_path / "run.rec", sys.executable, program, HOSTILE))
    for part in ("#growing summary", "#holders summary", "#pool", "#timeline"):
        page.locator(part).first.click()
    own = page.locator("#growing .own")
    expect(own).to_contain_text('</script><img src=x onerror="window.ran=1"><!--')
    expect(own).to_contain_text("\\u202egnp.exe")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_program_that_never_uses_the_pool_has_a_page(tenure, open_page, tmp_path):
    page = open_page(record(tenure, tmp_path / "run.rec", "true"))
    expect(page.locator("#verdict")).to_contain_text("Not growing")
    expect(page.locator("#pool-section")).to_be_hidden()
    click_timeline(page, 0.5)
    expect(page.locator("#holders")).to_contain_text("No block")
