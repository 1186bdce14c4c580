"""A job that is suspended for longer than --timeout has not hung."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from suites.support.harness import PROGRAM, ROOT, environment, run


@pytest.mark.slow
def test_a_suspended_plugin_has_not_hung():
    start = '-DSTART=fclose(fopen("started", "w")); while (access("resumed", F_OK)) usleep(1000)'
    source = ROOT / "suites/fixtures/misbehaving_plugin.c"
    run("-shared", "-fPIC", f"-I{ROOT}/include", start, source, "-o", "plugin.so", program="cc")
    sweep = {"ops": ["arange"], "dtypes": ["i32"], "caps": [1], "params": [{"end": 3}]}
    Path("suite.json").write_text(json.dumps({"sweeps": [sweep]}))
    command = [PROGRAM, "check", "--suite", "suite.json", "--plugin", "plugin.so", "--timeout", "2"]
    with subprocess.Popen(command, env=environment(), start_new_session=True) as check:
        while not Path("started").exists():
            assert check.poll() is None
            time.sleep(0.01)
        os.killpg(check.pid, signal.SIGSTOP)
        time.sleep(2.5)
        os.killpg(check.pid, signal.SIGCONT)
        time.sleep(0.3)
        Path("resumed").touch()
        assert check.wait() == 0
