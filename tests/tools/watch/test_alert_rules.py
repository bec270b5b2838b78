"""The alert rules, through `promtool test rules`. Series have one sample a minute."""

import json
import random
from pathlib import Path

import pytest
from checkout import ROOT
from launching import MIB, run

MINUTES = 90
HOST = '{instance="web",process="2",device="host"}'


def worker(live_mib, life_minutes=MINUTES + 1, limit_mib=1000):
    """`live_mib` takes the minutes since a worker started. Each loads in its first."""
    minutes = range(MINUTES)
    return {
        f"tenure_live_bytes{HOST}": [
            MIB * (live_mib(at % life_minutes) if at % life_minutes else 5) for at in minutes
        ],
        f"tenure_limit_bytes{HOST}": [limit_mib * MIB for _ in minutes],
        'tenure_process_start_time_seconds{instance="web",process="2"}': [
            60 * (at - at % life_minutes) for at in minutes
        ],
    }


def cgroup(used_mib):
    return {
        'tenure_cgroup_used_bytes{instance="web"}': [MIB * used_mib(at) for at in range(MINUTES)],
        'tenure_cgroup_limit_bytes{instance="web"}': [2000 * MIB] * MINUTES,
    }


def noisy(level_mib):
    draws = random.Random(1)
    return lambda _: level_mib + draws.randrange(100)


@pytest.fixture
def check(prometheus_folder: Path, tmp_path: Path):
    def run_promtool(series, **tests):
        inputs = [
            {"series": name, "values": " ".join(map(str, values))}
            for name, values in series.items()
        ]
        suite = {
            "rule_files": [str(ROOT / "share/prometheus/tenure-rules.yml")],
            "tests": [{"interval": "1m", "input_series": inputs, **tests}],
        }
        (tmp_path / "suite.yml").write_text(json.dumps(suite))
        run([prometheus_folder / "promtool", "test", "rules", tmp_path / "suite.yml"]).check()

    return run_promtool


FIRING = {
    "leak": (
        worker(lambda age: 300 + 5 * age),
        (20, "TenurePoolLimitAhead", {"device": "host", "severity": "warning"}),
        "A process of web will reach its limit on host in 2h 0m 0s.",
    ),
    "leak that outruns recycling": (
        worker(lambda age: 500 + 20 * age, life_minutes=20),
        (70, "TenurePoolLimitAhead", {"device": "host", "severity": "warning"}),
        "A process of web will reach its limit on host in 15m 0s.",
    ),
    "leak in a cgroup of recycled workers": (
        cgroup(lambda at: 800 + 10 * at + 20 * (at % 5)),
        (59, "TenureCgroupLimitAhead", {"severity": "warning"}),
        "web will reach its cgroup's limit in 53m 0s.",
    ),
    "nearly full": (
        {**worker(lambda _: 100), **cgroup(lambda _: 1900)},
        (10, "TenureNearLimit", {"severity": "critical"}),
        "web uses 95% of a memory limit.",
    ),
    "refusal": (
        {'tenure_refusals_total{instance="web",device="host"}': [0, 0, 0, 1, 1]},
        (4, "TenureRefusals", {"device": "host", "severity": "critical"}),
        "A limit has refused memory on host to web.",
    ),
    "growing line": (
        {'tenure_owner_growth_bytes_per_second{instance="web",line="app.py:7"}': [1024] * 20},
        (15, "TenureLineKeepsGrowing", {"line": "app.py:7", "severity": "warning"}),
        "app.py:7 of web gains 3.516MiB an hour.",
    ),
    "no verdict": (
        {'tenure_report_verdict{instance="web",verdict="cannot_tell"}': [1] * 130},
        (125, "TenureCannotTell", {"verdict": "cannot_tell", "severity": "info"}),
        "The recording of web cannot tell whether it leaks. tenure report says why.",
    ),
}
QUIET = {
    "steady under load": {**worker(noisy(500)), **cgroup(noisy(1200))},
    "one step": {
        **worker(lambda age: 300 + 400 * (age > 30)),
        **cgroup(lambda at: 600 + 900 * (at > 40)),
    },
    "slow loading": {
        **worker(lambda age: 200 * min(age, 4)),
        **cgroup(lambda at: 400 * min(at, 4)),
    },
    "recycled without a leak": worker(lambda _: 700, life_minutes=8),
    "a leak that recycling holds": {
        **worker(lambda age: 300 + 10 * age, life_minutes=7),
        **cgroup(lambda at: 1000 + 40 * (at % 15)),
    },
}


@pytest.mark.parametrize("case", FIRING)
def test_an_alert_fires_and_says_when(check, case: str):
    series, (minute, name, labels), summary = FIRING[case]
    alert = {"exp_labels": {"instance": "web", **labels}, "exp_annotations": {"summary": summary}}
    expected = {"eval_time": f"{minute}m", "alertname": name, "exp_alerts": [alert]}
    check(series, alert_rule_test=[expected])


@pytest.mark.parametrize("case", QUIET)
def test_no_alert_ever_fires(check, case: str):
    ever = f'count_over_time(ALERTS{{alertstate="firing"}}[{MINUTES}m])'
    expected = {"expr": ever, "eval_time": f"{MINUTES - 1}m", "exp_samples": []}
    check(QUIET[case], promql_expr_test=[expected])
