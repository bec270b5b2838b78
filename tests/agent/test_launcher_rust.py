"""A Rust library, which aborts on any refusal."""

import signal
import sys

from launching import run

SCRIPT = """\
from tokenizers import Tokenizer, models, pre_tokenizers
tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
tokenizer.encode("some long document text " * 300_000)
"""


def test_the_last_message_names_the_limit_and_the_python_line(build, tmp_path):
    script = tmp_path / "encode.py"
    script.write_text(SCRIPT)
    result = run(build.tenure_run(sys.executable, script, flags="--limit 100M"), cwd=tmp_path)
    assert result.status == -signal.SIGABRT
    assert "memory allocation of" in result.errors
    assert result.errors.endswith(f"(raise --limit), at {script}:4\n")
