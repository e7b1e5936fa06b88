"""The tests need `weed` on the path, and the binary in TPCDI_BINARY. TPCDI_SOURCE may name source files to load."""

import os
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from processes import Cluster, Store, run, until


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    try:
        until(store.is_ready, 120)
        yield store
    finally:
        store.process.kill()
        store.process.wait()


@pytest.fixture
def key():
    return uuid.uuid4().hex


@pytest.fixture
def url(key):
    return f"s3://tests/{key}"


@pytest.fixture
def cluster(store, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), store.settings)
    try:
        cluster.add_executors(2)
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture(scope="session")
def source(store, tmp_path_factory):
    """Source files in the bucket and in a folder, and the warehouse that a local run makes of them."""
    folder = tmp_path_factory.mktemp("local")
    files = Path(os.environ.get("TPCDI_SOURCE") or folder / "source")
    if not files.exists():
        run("generate", "--scale", 3, "--out", files, settings={})
    run("run", "--source", files, "--db", folder / "warehouse", settings={})
    store.upload(files, "source")
    return SimpleNamespace(url="s3://tests/source", folder=files, warehouse=folder / "warehouse")
