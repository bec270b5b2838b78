#!/usr/bin/env python3
"""How the time and memory of `tenure report --html`, and the time of a first plan, follow the
number of events.

Usage: report_scale.py [BUILD], after `cmake --build BUILD --target write_long`. The recordings are
of an imagined server whose live set is the same at every length. With Playwright and Chromium, it
also times the longest one's page.
"""

import importlib
import importlib.util
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EVENT_COUNTS = (1_000_000, 3_000_000, 10_000_000)
ROUNDS = 3

# Milliseconds from each click on the timeline until its frame has been drawn.
TIME_CLICKS = """async () => {
  const canvas = document.getElementById("timeline");
  const box = canvas.getBoundingClientRect();
  const times = [];
  for (let x = 70; x < box.width; x += 40) {
    const start = performance.now();
    canvas.dispatchEvent(new MouseEvent("click", { clientX: box.x + x, clientY: box.y + 50 }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - start);
  }
  return times;
}"""


def time_report(build: Path, recording: Path) -> tuple[float, float]:
    """Seconds and peak resident MiB."""
    page_file = recording.with_suffix(".html")
    command = [str(build / "bin/tenure"), "report", str(recording), "--html", str(page_file)]
    start = time.perf_counter()
    peak_kib = 0
    # A child's own figure at exit would include this interpreter, from before the exec.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak_kib = int(line.split()[1])
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        if b"main.py:7" not in child.communicate()[0]:
            sys.exit("the report did not find the leak")
    return seconds, peak_kib / 1024


def time_plan(build: Path, recording: Path) -> float:
    start = time.perf_counter()
    command = [str(build / "bin/tenure"), "plan", str(recording), "--time-limit", "0"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def time_page(page_file: Path) -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None or importlib.util.find_spec("playwright") is None:
        print("The page was not timed: that needs Chromium and Playwright.")
        return
    with importlib.import_module("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        start = time.perf_counter()
        page.goto(page_file.as_uri())
        load_ms = 1000 * (time.perf_counter() - start)
        clicks = page.evaluate(TIME_CLICKS)
    print(
        f"The longest one's page loads in {load_ms:.0f} ms. A click takes "
        f"{statistics.median(clicks):.0f} ms, and {max(clicks):.0f} ms at most."
    )


def main() -> None:
    build = Path(sys.argv[1] if sys.argv[1:] else "build")
    writer = build / "bench/write_long"
    if not writer.exists():
        sys.exit(f"{writer} is missing: run cmake --build {build} --target write_long")
    with tempfile.TemporaryDirectory() as folder:
        files = {count: Path(folder, f"{count}.rec") for count in EVENT_COUNTS}
        for count, file in files.items():
            subprocess.run([writer, file, str(count)], check=True)
        rounds = [{n: time_report(build, file) for n, file in files.items()} for _ in range(ROUNDS)]
        print("    events  file MB  seconds  ns/event  ratio  peak MiB  page MB")
        first_ns = 0.0
        for count, file in files.items():
            seconds = statistics.median(each[count][0] for each in rounds)
            event_ns = 1e9 * seconds / count
            first_ns = first_ns or event_ns
            print(
                f"{count:10} {file.stat().st_size / 1e6:8.0f} {seconds:8.2f} {event_ns:9.0f} "
                f"{event_ns / first_ns:6.2f} {max(each[count][1] for each in rounds):9.0f} "
                f"{file.with_suffix('.html').stat().st_size / 1e6:8.1f}"
            )
        for count, file in files.items():
            print(f"The first plan of {count} events takes {time_plan(build, file):.2f} s.")
        time_page(files[EVENT_COUNTS[-1]].with_suffix(".html"))


if __name__ == "__main__":
    main()
