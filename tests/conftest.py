import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import CHAT, ChatServer, free_port, wait_until
from hypothesis import HealthCheck, settings

import cctom_dspy as cc
from cctom_dspy.cli import main
from cctom_dspy.models import retry

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
# A background job ignores Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def converted_models(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, converted_models):
    """Each test has its own cache of replies and no key. Models are converted once for all."""
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / "models").symlink_to(converted_models)
    monkeypatch.setenv("CCTOM_HOME", str(folder))
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.002)
    return folder


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running
        running.shutdown()


@pytest.fixture(scope="session")
def twins():
    return cc.load("sample", conditions=["true-belief", "false-belief"])


@pytest.fixture
def cli(capsys):
    def run(*args):
        code = main([str(arg) for arg in args])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def real_server(tmp_path_factory):
    """``transformers serve`` with a small chat model."""
    port, log = free_port(), tmp_path_factory.mktemp("serve") / "log"
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        CHAT,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with log.open("w") as out, subprocess.Popen([*command, "--dtype", "float32"], stdout=out, stderr=out) as process:

        def listening():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(listening, 400)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
