"""The benchmark and other statements on a scheduler with two executors. The `.slt` files have a cluster of their own."""

import os
import re
import signal
import subprocess
import time

import pytest

from processes import Cluster, attempt, free_ports, processor_seconds, rows, run, start, until

ENDLESS = "SELECT count(*) FROM range(1000000000000) WHERE md5(value::TEXT) = 'none'"


def assert_is_whole_and_equal(url, local, settings):
    assert run("check", url, settings=settings).startswith("OK")
    run("diff", local, url, settings=settings)


def test_a_load_from_a_bucket_into_a_bucket(store, source, url):
    assert "258 of 258 rows OK" in run("run", "--source", source.url, "--db", url, settings=store.settings)
    assert_is_whole_and_equal(url, source.warehouse, store.settings)


def test_the_executors_do_the_work_of_a_load(store, source, url, cluster):
    caller = start("run", "--source", source.url, "--db", url, cluster.flag, "--until-batch=1", settings=store.settings)
    _, status, usage = os.wait4(caller.pid, 0)
    assert status == 0, caller.stderr.read()
    executors = [processor_seconds(executor.pid) for executor in cluster.executors]
    # `benches/cluster.py` measures the shares.
    assert min(executors) > usage.ru_utime + usage.ru_stime
    rest = ["run", "--source", source.url, "--db", url, cluster.flag, "--resume"]
    assert "258 of 258 rows OK" in run(*rest, settings=store.settings)
    assert_is_whole_and_equal(url, source.warehouse, store.settings)
    until(lambda: not cluster.shuffle_files())


def start_load(store, source, url, cluster):
    """Returns in the middle of the historical load, while an executor has rows that others need."""
    caller = start("run", "--source", source.folder, "--db", url, cluster.flag, settings=store.settings)
    until(lambda: processor_seconds(cluster.executors[0].pid) > 1 and len(cluster.shuffle_files()) > 4)
    assert caller.poll() is None
    return caller


def test_a_load_outlives_an_executor(store, source, url, cluster):
    caller = start_load(store, source, url, cluster)
    cluster.executors[0].kill()
    summary, failure = caller.communicate(timeout=300)
    if caller.returncode:
        # Rows that were waiting for the caller went with it.
        assert "the cluster at" in failure
        cluster.add_executors(0)
        summary = run("run", "--source", source.folder, "--db", url, cluster.flag, "--resume", settings=store.settings)
    assert "258 of 258 rows OK" in summary
    assert_is_whole_and_equal(url, source.warehouse, store.settings)


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_a_task_that_is_run_again_gives_each_row_once(store, key, url, cluster, end):
    """The survivor's task fails to fetch after a kill. After a shutdown it is cancelled, and must give back its slot."""
    rows(url, "CREATE TABLE numbers AS FROM range(400000)", settings=store.settings)
    slow = "SELECT value AS n, sha256(repeat(value::TEXT, 1500)) AS slow FROM numbers GROUP BY n"
    caller = start("sql", url, cluster.flag, "-c", f"CREATE TABLE t AS {slow}", settings=store.settings)
    # The first stage is done, and each executor is writing what both have shuffled.
    until(
        lambda: len(cluster.shuffle_files()) >= 4 and all(processor_seconds(it.pid) > 0.3 for it in cluster.executors)
    )
    assert cluster.status()["running_jobs"] == 1
    cluster.executors[0].send_signal(end)
    assert caller.wait(120) == 0, caller.stderr.read()
    assert rows(url, "SELECT count(*), count(DISTINCT n) FROM t", settings=store.settings) == ["400000,400000"]


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGSTOP])
def test_without_its_scheduler_a_load_fails_and_leaves_the_database_whole(store, source, url, cluster, end):
    caller = start_load(store, source, url, cluster)
    cluster.scheduler.send_signal(end)
    _, failure = caller.communicate(timeout=60)
    assert caller.returncode == 1 and f"the cluster at {cluster.address} failed" in failure
    assert run("check", url, settings=store.settings).startswith("OK")
    assert rows(url, "SELECT count(*) FROM DimTrade", settings=store.settings) == ["0"]


def test_without_executors_a_statement_fails(cluster):
    caller = start("sql", cluster.flag, "-c", ENDLESS, settings={})
    until(lambda: cluster.status()["running_jobs"])
    for executor in cluster.executors:
        executor.kill()
    assert "executor" in caller.communicate(timeout=60)[1]
    assert "it has no executor" in attempt("sql", cluster.flag, settings={}).stderr


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_a_job_ends_with_its_caller(cluster, end):
    def is_idle():
        before = [processor_seconds(executor.pid) for executor in cluster.executors]
        time.sleep(0.5)
        return all(processor_seconds(it.pid) - used < 0.05 for it, used in zip(cluster.executors, before, strict=True))

    caller = start("sql", cluster.flag, "-c", ENDLESS, settings={})
    until(lambda: cluster.status()["running_jobs"] and not is_idle())
    caller.send_signal(end)
    until(lambda: not cluster.status()["running_jobs"] and is_idle())


def test_executors_may_come_and_go(cluster):
    def partitions():
        shell.stdin.write("EXPLAIN SELECT sum(value) FROM t;\nSELECT 1 AS done;\n")
        shell.stdin.flush()
        return re.search(r"partitions=(\d+)", "".join(iter(shell.stdout.readline, "done\n")))[1]

    shell = start("sql", cluster.flag, "--format=csv", settings={}, stdin=subprocess.PIPE)
    shell.stdin.write("CREATE TABLE t AS FROM range(1000000);\n")
    assert partitions() == "2"
    cluster.add_executors(1)
    until(lambda: partitions() == "3")
    shell.stdin.write(f"{ENDLESS};\n")
    shell.stdin.flush()
    until(lambda: cluster.status()["running_jobs"])
    cluster.executors[0].terminate()
    assert cluster.executors[0].wait(60) == 0 and cluster.status()["executors"] == 2
    shell.kill()


def test_explain_says_where_each_part_runs(cluster, tmp_path):
    def plan(statement):
        return "\n".join(rows(tmp_path, f"EXPLAIN {statement}", cluster.flag, settings={}))

    rows(tmp_path, "CREATE TABLE t AS SELECT value AS n FROM range(1000000)", settings={})
    assert "OnCluster" not in plan("SELECT 1") and "InCaller: the work is too small" in plan("SELECT 1")
    assert "OnCluster: stages=2" in plan("SELECT n % 7, count(*) FROM t GROUP BY 1")
    assert "writes=u" in plan("CREATE TABLE u AS FROM t")
    assert "InCaller: the function random runs only in the caller" in plan("SELECT sum(n) FROM t WHERE random() < 0.5")
    assert "OnCluster" not in plan("FROM t WHERE n > 5 LIMIT 3")
    assert "bytes_shuffled" in plan("ANALYZE SELECT n % 7, count(*) FROM t GROUP BY 1")


def test_relative_paths_errors_and_notices_are_as_on_one_machine(cluster, tmp_path):
    lines = ["n,name", *(f"{n},name {n}" for n in range(200000))]
    (tmp_path / "good.csv").write_bytes("\n".join([*lines, ",", "7,José"]).encode("latin-1"))
    (tmp_path / "bad.csv").write_text("\n".join([*lines, "seven,name"]))
    load = "CREATE TABLE t (n INT, name TEXT); INSERT INTO t FROM read_csv('{}', columns => 'n INT, name TEXT')"
    for name, told in [("good.csv", "not UTF-8"), ("bad.csv", "bad.csv, line 200002, field n")]:
        here, there = (
            attempt("sql", "-c", load.format(name), *flags, settings={}, cwd=tmp_path) for flags in [[], [cluster.flag]]
        )
        assert told in there.stderr and sorted(there.stderr.splitlines()) == sorted(here.stderr.splitlines())


def test_what_is_too_deep_for_one_job_still_runs(cluster, tmp_path):
    query = "SELECT value AS id, 1 AS v FROM t"
    for _ in range(26):
        query = f"SELECT id + v AS id, max(v) AS v FROM ({query}) GROUP BY 1"
    total = f"CREATE TABLE t AS FROM range(300000); SELECT min(id), count(*) FROM ({query})"
    assert rows(tmp_path / "db", total, cluster.flag, settings={}) == ["26,300000"]
    (tmp_path / "deep.json").write_text('{"n":' * 60 + "1" + "}" * 60)
    deep = f"SELECT count(n) FROM '{tmp_path}/deep.json'"
    assert rows(tmp_path / "db", deep, cluster.flag, "--planning=stress", settings={}) == ["1"]


def test_a_temporary_table_outlives_vacuum_and_leaves_no_file(store, key, url, cluster):
    statements = """
        CREATE TEMP TABLE t AS SELECT value AS n FROM range(500000); DELETE FROM t WHERE n < 10;
        CREATE TABLE other (n INT); COPY (SELECT 1) TO '{url}.csv'; VACUUM RETAIN 0 SECONDS; SELECT min(n), count(*) FROM t"""
    assert rows(url, statements.format(url=url), cluster.flag, settings=store.settings)[-1] == "10,499990"
    assert store.keys(f"{key}/data") == []


def test_an_executor_without_credentials_says_so(store, url, tmp_path):
    cluster = Cluster(tmp_path, {})
    try:
        cluster.add_executors(1)
        failure = attempt(
            "sql", url, cluster.flag, "-c", "CREATE TABLE t AS FROM range(500000)", settings=store.settings
        )
        assert "on an executor" in failure.stderr and "no credentials" in failure.stderr
    finally:
        cluster.stop()


def test_an_address_without_a_scheduler_is_named(store):
    for address, cause in [(f"127.0.0.1:{free_ports(1)[0]}", "no scheduler answers"), ("127.0.0.1", "no HOST:PORT")]:
        assert cause in attempt("sql", "--cluster", address, settings={}).stderr
