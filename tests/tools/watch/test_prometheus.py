"""The metrics, the rules and the dashboard's queries in a real Prometheus."""

import json
from pathlib import Path
from urllib.parse import urlencode

from checkout import ROOT
from launching import run, start, wait_until
from watching import LEAK_LINE, SHOWN, answers, fetch, find_port, serve, write_cgroup

SHARE = ROOT / "share/prometheus"


def test_prometheus_takes_the_metrics_and_answers_the_dashboard(
    tenure: Path, prometheus_folder: Path, tmp_path: Path
):
    port = find_port()

    def query(expression: str) -> list[dict]:
        reply = json.loads(fetch(port, "/api/v1/query?" + urlencode({"query": expression})))
        return reply["data"]["result"]

    cgroup = write_cgroup(tmp_path, 300, 1000)
    with serve(tenure, tmp_path, "--record", "run.tnr", "--limit", "1G", env=cgroup) as service:
        service.fork(2)
        service.ask("leak(400)")
        target = {"job_name": "a", "static_configs": [{"targets": [f"127.0.0.1:{service.port}"]}]}
        settings = {
            "global": {"scrape_interval": "1s"},
            "rule_files": ["rules.yml"],
            "scrape_configs": [target],
        }
        hurried = (SHARE / "tenure-rules.yml").read_text().replace("interval: 1m", "interval: 1s")
        (tmp_path / "rules.yml").write_text(hurried)
        (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
        command = [prometheus_folder / "prometheus", f"--web.listen-address=127.0.0.1:{port}"]
        # Debian's build would take the system's settings and data.
        own_files = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with start([*command, *own_files, "--log.level=error"], cwd=tmp_path):
            wait_until(lambda: answers(port, "/-/ready"), "Prometheus is ready")
            growing = "tenure_owner_growth_bytes_per_second offset 3s"
            wait_until(lambda: query(growing), "it has scraped the growing line")
            assert query(growing)[0]["metric"]["line"].endswith(f"/{SHOWN}:{LEAK_LINE}")
            assert len(query("tenure_live_bytes")) == 3

            rules = json.loads(fetch(port, "/api/v1/rules"))["data"]["groups"][0]["rules"]
            assert {rule["health"] for rule in rules} == {"ok"}
            forecasts = [rule["name"] for rule in rules if "seconds_left" in rule["name"]]
            for panel in json.loads((SHARE / "tenure-dashboard.json").read_text())["panels"]:
                for each in panel["targets"]:
                    found = query(each["expr"].replace("$instance", ".*"))
                    # A forecast needs many minutes of samples.
                    assert found or any(name in each["expr"] for name in forecasts), each["expr"]

            wait_until(lambda: query("ALERTS{alertname='TenureLineKeepsGrowing'}"), "it is pending")
        check = [prometheus_folder / "promtool", "check", "metrics"]
        result = run(check, stdin=fetch(service.port)).check()
        assert result.output + result.errors == ""
