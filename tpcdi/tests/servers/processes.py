"""Starts the binary, SeaweedFS and a cluster, all on loopback."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import boto3
import botocore.config
import botocore.exceptions

TPCDI = os.environ["TPCDI_BINARY"]
WRITER = {"AWS_ACCESS_KEY_ID": "writer-id-7391", "AWS_SECRET_ACCESS_KEY": "writer-secret-5508"}
READER = {"AWS_ACCESS_KEY_ID": "reader-id-2217", "AWS_SECRET_ACCESS_KEY": "reader-secret-9064"}


def environment(settings):
    """Nothing of the user's own clouds or proxies gets through."""
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR", "RUST_LOG") if name in os.environ}
    return {**kept, "HOME": "/nonexistent", **settings}


def start(*words, settings, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([TPCDI, *map(str, words)], env=environment(settings), **{**pipes, **options})


def attempt(*words, settings, **options):
    process = start(*words, settings=settings, **options)
    try:
        out, err = process.communicate(timeout=600)
    finally:
        process.kill()
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def run(*words, settings, **options):
    done = attempt(*words, settings=settings, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(database, statements, *flags, settings, **options):
    return run("sql", database, "--format", "csv", "-c", statements, *flags, settings=settings, **options).splitlines()[
        1:
    ]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Store:
    """SeaweedFS, with one bucket named `tests`."""

    def __init__(self, folder):
        def identity(name, keys, actions):
            pair = {"accessKey": keys["AWS_ACCESS_KEY_ID"], "secretKey": keys["AWS_SECRET_ACCESS_KEY"]}
            return {"name": name, "credentials": [pair], "actions": actions}

        identities = [identity("writer", WRITER, ["Admin"]), identity("reader", READER, ["Read", "List"])]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        names = [f"{server}.port{kind}" for server in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = free_ports(len(names))
        command = [
            "weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false",
            "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-dir=.", "-volume.max=100", "-master.raftHashicorp",
            *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
        ]  # fmt: skip
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, env=environment({}), stdout=log, stderr=log)
        self.port = ports[0]
        self.settings = {**WRITER, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}"}
        self.client = boto3.client(
            "s3",
            endpoint_url=self.settings["AWS_ENDPOINT_URL"],
            aws_access_key_id=WRITER["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=WRITER["AWS_SECRET_ACCESS_KEY"],
            region_name="us-east-1",
            config=botocore.config.Config(proxies={}, retries={"total_max_attempts": 1}),
        )

    def is_ready(self):
        try:
            if not self.client.list_buckets().get("Buckets"):
                self.client.create_bucket(Bucket="tests")
            self.put("ready", b"x" * 100_000)
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False
        return True

    def put(self, key, content):
        self.client.put_object(Bucket="tests", Key=key, Body=content)

    def get(self, key):
        return self.client.get_object(Bucket="tests", Key=key)["Body"].read()

    def keys(self, prefix):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="tests", Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", []) if not entry["Key"].endswith("/")]

    def upload(self, folder, prefix):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes())


class Cluster:
    """A scheduler and its executors, of one thread each."""

    def __init__(self, folder, settings):
        self.folder, self.executors = folder, []
        self.settings = {**settings, "TMPDIR": str(folder)}
        self.address = f"127.0.0.1:{free_ports(1)[0]}"
        self.flag = f"--cluster={self.address}"
        self.scheduler = self.serve("scheduler", "--listen", self.address)

    def serve(self, *words):
        with (self.folder / "log").open("a") as log:
            return start(*words, settings=self.settings, cwd=self.folder, stdout=log, stderr=log)

    def add_executors(self, count, *flags, threads=1):
        for _ in range(count):
            self.executors.append(self.serve("executor", "--scheduler", self.address, "--threads", threads, *flags))
        until(lambda: self.status().get("executors") == sum(it.poll() is None for it in self.executors))

    def status(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return json.load(direct.open(f"http://{self.address}/status", timeout=10))
        except OSError:
            return {}

    def shuffle_files(self):
        return [name for _, _, names in os.walk(self.folder) for name in names if name != "log"]

    def stop(self):
        for process in [self.scheduler, *self.executors]:
            process.kill()
            process.wait()
