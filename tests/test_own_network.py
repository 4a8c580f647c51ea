"""Follows the manual's section on a network of one's own."""

import re
import shlex
import sys

from tests.manual import examples


def test_the_documented_network_trains_and_loads(
    softdhn_cli, refused, store, tmp_path, monkeypatch
):
    (code,) = examples("lightning.md", "Your own network")
    (commands,) = examples("lightning.md", "Your own network", "sh")
    (tmp_path / "my_networks.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    fit, test = (shlex.split(line)[1:] for line in commands.splitlines() if "softdhn" in line)

    scores = softdhn_cli(*fit, "--trainer.max_epochs", 60)
    own, prior = re.search(r"metric\) +(\S+) +(\S+)", scores).groups()
    assert float(own) < float(prior)
    assert own in softdhn_cli(*test)

    del sys.modules["my_networks"]
    assert "name it too" in refused(*test[:3])
    assert "my_networks" not in sys.modules
