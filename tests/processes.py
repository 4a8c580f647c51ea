"""Other Python processes, for the tests that interrupt a command or run several at once.

A new interpreter spends seconds on importing PyTorch, Lightning and MLflow. These processes are
forked from the server of softdhn's own workers, which has imported them once.
"""

import os
import runpy
import signal
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.connection import wait
from subprocess import CompletedProcess

from softdhn.experiments.launching import worker_context

PATIENCE = 180  # seconds, for a busy machine


class Process:
    """Runs `python SCRIPT ...` or `python -m MODULE ...` in the current folder and environment.

    The end of its `with` block kills it, and whatever it has started.
    """

    def __init__(self, *arguments, environment=None):
        self.arguments = [str(argument) for argument in arguments]
        context = worker_context()
        self._stdout, its_stdout = context.Pipe(duplex=False)
        self._stderr, its_stderr = context.Pipe(duplex=False)
        with its_stdout, its_stderr:
            given = self.arguments, os.environ | (environment or {}), its_stdout, its_stderr
            self._process = context.Process(target=_run, args=given)
            self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait_until(self, condition):
        """It must keep running meanwhile."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self._process.is_alive(), f"the process ended early: {self.result().stderr}"
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)

    def result(self):
        """Waits for its end, and for that of every process that shares its output."""
        printed = {self._stdout: b"", self._stderr: b""}
        open_pipes = set(printed)
        while open_pipes:
            ready = wait(open_pipes, PATIENCE)
            assert ready, "timed out"
            for pipe in ready:
                if piece := os.read(pipe.fileno(), 2**16):
                    printed[pipe] += piece
                else:
                    open_pipes.remove(pipe)
        self._process.join()
        stdout, stderr = (text.decode() for text in printed.values())
        return CompletedProcess(self.arguments, self._process.exitcode, stdout, stderr)

    def wait_for_success(self):
        """Returns its standard output."""
        result = self.result()
        assert result.returncode == 0, result.stderr
        return result.stdout


def softdhn_process(*arguments, environment=None):
    return Process("-m", "softdhn", *arguments, environment=environment)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def ddp_on_loopback():
    """The environment in which the processes of Lightning's DDP find each other."""
    return {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    }


def _run(arguments, environment, stdout, stderr):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # the server ignores Ctrl-C
    os.dup2(stdout.fileno(), 1)
    os.dup2(stderr.fileno(), 2)
    sys.stdout = os.fdopen(1, "w", buffering=1)
    sys.stderr = os.fdopen(2, "w", buffering=1)
    os.environ.clear()
    os.environ.update(environment)
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")
