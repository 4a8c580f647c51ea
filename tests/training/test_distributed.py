"""Lightning's DDP on loopback: two processes of one machine, and two nodes."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.samples import COMMAND

# With no dropout, sharing the vertices changes nothing but rounding. The parts are odd, and the
# one validation vertex leaves a process with none.
FIT = ["fit", "--data.dataset", "small", "--method", "mix-dhn", "--model.dropout", "0"]
FIT += ["--trainer.max_epochs", "5", "--data.train_size", "41", "--data.val_size", "1"]
FIT += ["--data.calibration_size", "11", "--data.batch_size", "14"]
pytestmark = pytest.mark.usefixtures("folder", "store")


def printed_by(*launches):
    with socket.create_server(("127.0.0.1", 0)) as server:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}
    shared = os.environ | meeting | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    processes = [
        subprocess.Popen(
            [*COMMAND, *arguments], env=shared | own, stdout=subprocess.PIPE, text=True
        )
        for arguments, own in launches
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(launches)
    return outputs


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def test_two_nodes_train_as_one_process_does_and_record_one_run(softdhn_cli, store):
    nodes = [*FIT, "--trainer.num_nodes", "2", "--trainer.strategy", "ddp", "--out", "two"]
    first, second = printed_by(*((nodes, {"NODE_RANK": rank}) for rank in "01"))
    assert (first.count("class prior"), "class prior" in second) == (1, False)
    assert [run.info.status for run in store.search_runs(["1"])] == ["FINISHED"]

    softdhn_cli(*FIT, "--out", "one")
    assert metrics("two") == pytest.approx(metrics("one"), abs=1e-3)
    for name in ("predictions", "radii", "hyperedge_predictions"):
        tables = (pd.read_csv(f"{folder}/{name}.csv") for folder in ("two", "one"))
        pd.testing.assert_frame_equal(*tables, atol=1e-3)


def test_two_processes_score_a_checkpoint_as_one_does(softdhn_cli):
    softdhn_cli(*FIT, "--out", "one")
    test = ["test", "--ckpt_path", "one/best.ckpt", "--trainer.devices", "2", "--out", "two"]
    (printed,) = printed_by((test, {}))
    assert printed.count("class prior") == 1
    alone = {name: y for name, y in metrics("one").items() if name.startswith("test/")}
    assert metrics("two") == pytest.approx(alone, abs=1e-6)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit --trainer.strategy ddp_spawn", "trainer.strategy ddp"),
        ("benchmark --methods prior", "--workers"),
        ("tune soft-dhn --data.dataset small", "--workers"),
    ],
)
def test_other_ways_of_sharing_a_run_are_refused(refused, command, message):
    assert message in refused(*command.split(), "--trainer.devices", 2)
