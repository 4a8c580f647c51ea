"""Lightning's DDP on loopback: two processes of one machine, and two nodes."""

from pathlib import Path

import pandas as pd
import pytest

from tests.files import metrics_in
from tests.processes import ddp_on_loopback, softdhn_process
from tests.samples import small_frames, with_weights, write_folder

# With no dropout, sharing the vertices changes nothing but rounding. The parts are odd, and the
# one validation vertex leaves a process with none.
FIT = ["fit", "--data.dataset", "small", "--method", "mix-dhn", "--model.dropout", "0"]
FIT += ["--trainer.max_epochs", "5", "--data.train_size", "41", "--data.val_size", "1"]
FIT += ["--data.calibration_size", "11", "--data.batch_size", "14"]
pytestmark = pytest.mark.usefixtures("folder", "store")


def test_two_nodes_train_as_one_process_does_and_record_one_run(softdhn_cli, store):
    write_folder(Path("small"), with_weights(small_frames()))
    nodes = [*FIT, "--trainer.num_nodes", "2", "--trainer.strategy", "ddp", "--out", "two"]
    meeting = ddp_on_loopback()
    with (
        softdhn_process(*nodes, environment=meeting | {"NODE_RANK": "0"}) as first,
        softdhn_process(*nodes, environment=meeting | {"NODE_RANK": "1"}) as second,
    ):
        assert first.wait_for_success().count("class prior") == 1
        assert "class prior" not in second.wait_for_success()
    assert [run.info.status for run in store.search_runs(["1"])] == ["FINISHED"]

    softdhn_cli(*FIT, "--out", "one")
    assert metrics_in("two") == pytest.approx(metrics_in("one"), abs=1e-3)
    for name in ("predictions", "radii", "hyperedge_predictions"):
        tables = (pd.read_csv(f"{folder}/{name}.csv") for folder in ("two", "one"))
        pd.testing.assert_frame_equal(*tables, atol=1e-3)


def test_two_processes_score_a_checkpoint_as_one_does(softdhn_cli):
    softdhn_cli(*FIT, "--out", "one")
    test = ["test", "--ckpt_path", "one/best.ckpt", "--trainer.devices", "2", "--out", "two"]
    with softdhn_process(*test, environment=ddp_on_loopback()) as process:
        assert process.wait_for_success().count("class prior") == 1
    alone = {name: y for name, y in metrics_in("one").items() if name.startswith("test/")}
    assert metrics_in("two") == pytest.approx(alone, abs=1e-6)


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
