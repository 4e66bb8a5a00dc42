"""The package as a process sees it: `python -m libndarray`, threads, signals and the exit."""

import pathlib
import signal
import subprocess
import sys
import textwrap
import threading

import pytest
from libndarray import nd


def start(script, *arguments):
    pathlib.Path("script.py").write_text(textwrap.dedent(script))
    command = [sys.executable, "-m", "libndarray", "script.py", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_a_script_gets_this_package_for_mxnet():
    pathlib.Path("beside.py").write_text("import mxnet.gluon.nn as nn")
    script = """
        import sys, beside, libndarray, mxnet as mx, mxnet.symbol, mxnet.ndarray.ndarray
        from mxnet import init, gluon
        from mxnet.contrib import text
        from mxnet.gluon.block import HybridBlock
        assert mx is libndarray and beside.nn is gluon.nn
        assert issubclass(gluon.nn.Dense, HybridBlock)
        assert gluon.__name__ == gluon.__spec__.name == "libndarray.gluon"
        try:
            import mxnet.nonsense
        except ModuleNotFoundError:
            print(__name__, sys.argv)
        sys.exit(3)
    """
    process = start(script, "-h")
    assert (process.communicate()[0], process.wait()) == ("__main__ ['script.py', '-h']\n", 3)


def test_it_exits_cleanly_with_work_and_a_loader_under_way():
    script = """
        from mxnet import autograd, gluon, nd
        batches = iter(gluon.data.DataLoader(nd.ones((1000, 9)), 2, num_workers=3))
        x = next(batches)
        x.attach_grad()
        class Copy(autograd.Function):
            forward = backward = lambda self, x: x + 0
        with autograd.record():
            y = nd.dot(nd.ones((500, 500)), nd.ones((500, 500))) + Copy()(x).sum()
    """
    process = start(script)
    assert (process.communicate()[0], process.wait()) == ("", 0)


@pytest.mark.parametrize("wait", ["x.asnumpy()", "nd.waitall()", "[step() for _ in range(10**6)]"])
def test_ctrl_c_ends_a_wait_before_the_work_does(wait, monkeypatch):
    """The work takes one core many seconds. Had it ended, the second wait would end at once."""
    monkeypatch.setenv("NDARRAY_NUM_THREADS", "1")
    script = f"""
        import os
        from mxnet import nd
        x = nd.eye(4096)
        step = lambda: nd.dot(x, x, out=x)
        try:
            [step() for _ in range(5)]
            print("waiting", flush=True)
            {wait}
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            x.wait_to_read()
        os._exit(0)
    """
    process = start(script)
    for line, action in ("waiting\n", signal.SIGINT), ("interrupted\n", signal.SIGKILL):
        assert process.stdout.readline() == line
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        process.send_signal(action)
    assert process.communicate()[0] == ""


@pytest.mark.parametrize("waits_for", ["a read", "room in the queue"])
def test_another_thread_runs_during_a_wait(waits_for):
    """With no forced switches, the other thread can run only if the wait gives up the GIL."""
    x, ran, go = nd.eye(256), [], threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(3000):
            if not ran:
                nd.dot(x, x, out=x)
                _ = waits_for == "a read" and x.asnumpy()
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()
