"""Databases and files in a bucket."""

import json
import random
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from processes import READER, WRITER, Cluster, attempt, rows, run, start, until
from proxy import DROP_REPLY, REFUSE, proxy

NUMBERS = "SELECT value AS n, md5(value::TEXT) AS a, md5((-value)::TEXT) AS b FROM range(600000)"


def test_files_are_written_and_read(store, key, url, tmp_path):
    def sql(statements):
        return rows(tmp_path / "db", statements, settings=store.settings)

    # The CSV is written in several parts.
    for name in ["all.csv", "all.parquet", "all.json", "odd name+%41/é.csv"]:
        sql(f"COPY ({NUMBERS}) TO '{url}/{name}'")
        assert sql(f"SELECT count(*) FROM (FROM '{url}/{name}' EXCEPT {NUMBERS})") == ["0"]
        assert sql(f"SELECT count(*) FROM '{url}/{name}'") == ["600000"]
    assert store.get(f"{key}/odd name+%41/é.csv").startswith(b"n,a,b\n0,")
    for day in (1, 2):
        store.put(f"{key}/days/day={day}/part.csv", b"n\n10\n")
    store.put(f"{key}/days/_SUCCESS", b"")
    for path in ["days", "days/", "days/*/*.csv", "days/**/*", "da?s/day=[12]/*"]:
        assert sql(f"SELECT sum(n * day) FROM read_csv('{url}/{path}')") == ["30"], path
    load = f"INSERT INTO seen SELECT n FROM read_csv('{url}/days', only_new => true)"
    assert sql(f"CREATE TABLE seen (n INT); {load}; {load}; SELECT count(*) FROM seen") == ["2"]


def test_many_files_take_few_requests(store, key, url):
    for n in range(100):
        store.put(f"{key}/{n:03}.csv", b"n\n%d\n" % n)
    with proxy(store) as between:
        assert (
            run("sql", "--format=csv", "-c", f"SELECT sum(n) AS s FROM '{url}/*.csv'", settings=between.settings)
            == "s\n4950\n"
        )
    assert len(between.requests) < 120


def test_only_new_goes_by_content(store, key, url):
    load = f"INSERT INTO t FROM read_csv('{url}/in.csv', only_new => true)"
    store.put(f"{key}/in.csv", b"n\n1\n")
    rows(f"{url}/db", f"CREATE TABLE t AS FROM '{url}/in.csv'", settings=store.settings)
    store.put(f"{key}/in.csv", b"n\n2\n")
    assert "since it was loaded" in attempt("sql", f"{url}/db", "-c", load, settings=store.settings).stderr
    time.sleep(1.1)
    store.put(f"{key}/in.csv", b"n\n1\n")
    assert rows(f"{url}/db", f"{load}; SELECT count(*) FROM t", settings=store.settings) == ["1"]


def test_a_commit_whose_fate_is_unknown_says_so(store, url):
    rows(url, "CREATE TABLE t (n INT)", settings=store.settings)
    committed = []

    def fall_silent(request):
        if committed:
            return 400, [], b""
        if "if-none-match" in request.headers and request.path.endswith(".json"):
            committed.append(request)
            return DROP_REPLY

    with proxy(store, fall_silent) as between:
        failure = attempt("sql", url, "-c", "INSERT INTO t VALUES (1)", settings=between.settings).stderr
    assert "may have been made" in failure and rows(url, "FROM t", settings=store.settings) == ["1"]


def test_a_failed_copy_leaves_the_old_object(store, key, url):
    store.put(f"{key}/old.csv", b"n\n1\n")
    failing = f"COPY (SELECT *, 1 % (599999 - n) FROM ({NUMBERS})) TO '{url}/old.csv'"
    assert "zero" in attempt("sql", "-c", failing, settings=store.settings).stderr
    assert store.get(f"{key}/old.csv") == b"n\n1\n"


def test_an_export_replaces_only_its_own(store, key, url):
    def export(*flags):
        return attempt("export", f"{url}/db", "--out", f"{url}/out", *flags, settings=store.settings)

    rows(f"{url}/db", "CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n", settings=store.settings)
    assert export("--format=delta").returncode == 0
    assert f"{key}/out/a/_delta_log/{0:020}.json" in store.keys(f"{key}/out")
    assert "not empty" in export().stderr
    store.put(f"{key}/out/notes.txt", b"mine")
    rows(f"{url}/db", "DROP TABLE b", settings=store.settings)
    assert export("--format=csv", "--overwrite").returncode == 0
    assert sorted(store.keys(f"{key}/out")) == [f"{key}/out/a/part-0.csv", f"{key}/out/notes.txt"]


def test_generated_files_and_reports_go_to_a_bucket(store, key, url):
    run("generate", "--scale=0.05", "--out", f"{url}/source", settings=store.settings)
    run("run", "--source", f"{url}/source", "--db", f"{url}/db", "--json", f"{url}/run.json", settings=store.settings)
    assert json.loads(store.get(f"{key}/run.json"))["source"] == f"{url}/source"
    for name in store.keys(f"{key}/db/manifests") + [f"{key}/run.json"]:
        assert not any(secret.encode() in store.get(name) for secret in WRITER.values())


@pytest.mark.parametrize("table", ["t", "'{url}/t.parquet'"])
def test_a_scan_fetches_only_its_columns_and_several_at_once(store, url, table):
    rows(f"{url}/db", f"CREATE TABLE t AS {NUMBERS}; COPY t TO '{url}/t.parquet'", settings=store.settings)
    two_at_once, met = threading.Barrier(2), []

    def wait_for_another(request):
        if request.method == "GET" and ".parquet" in request.path and not met:
            try:
                met.append(two_at_once.wait(0.5))
            except threading.BrokenBarrierError:
                two_at_once.reset()

    def fetched(query, spoil=lambda request: None):
        with proxy(store, spoil) as between:
            rows(f"{url}/db", query.format(table.format(url=url)), "--threads=1", settings=between.settings)
        return sum(request.bytes_returned for request in between.requests)

    whole = fetched("SELECT max(n), max(a), max(b) FROM {}", wait_for_another)
    assert met
    assert fetched("SELECT max(a) FROM {}") < 0.6 * whole
    assert fetched("SELECT a, b FROM {} WHERE n = 5") < 0.4 * whole


@pytest.mark.parametrize(("value", "footer"), [("{}", 0), ('"{},\n"', 0), ("{}", 1)])
@pytest.mark.parametrize("way", ["threads", "cluster"])
def test_however_many_share_a_text_file_it_is_fetched_about_twice(store, key, url, tmp_path, way, value, footer):
    count = 1_000_000
    text = "".join(f"{n},{value.format(f'name number {n * n:030}')}\n" for n in range(count)).encode()
    store.put(f"{key}/t.csv", text + footer * b"The end\n")
    load = f"""
        CREATE TABLE t AS FROM read_csv(
            '{url}/t.csv', line => true, header => false, footer => {footer}, columns => 'n INT, name TEXT');
        SELECT count(DISTINCT n), count(*) FILTER (WHERE line = 1 + n * {1 + value.count(chr(10))}) FROM t"""
    with proxy(store) as between, ExitStack() as servers:
        flag = "--threads=12"
        if way == "cluster":
            cluster = Cluster(tmp_path, between.settings)
            servers.callback(cluster.stop)
            cluster.add_executors(2, threads=6)
            flag = cluster.flag
        assert rows(tmp_path / "db", load, flag, settings=between.settings)[-1] == f"{count},{count}"
    assert len(text) <= sum(request.bytes_returned for request in between.requests) < (2.2 + footer) * len(text)


@pytest.mark.parametrize("share_spoilt", [0, 0.1])
def test_eight_writers_lose_no_update(store, url, share_spoilt):
    rows(url, "CREATE TABLE total AS SELECT 0 AS n; CREATE TABLE log (writer INT, turn INT)", settings=store.settings)
    chance, spoilt = random.Random(1), []

    def spoil(request):
        is_commit = "if-none-match" in request.headers and request.path.endswith(".json")
        if chance.random() < (4 if is_commit else 1) * share_spoilt:
            spoilt.append((is_commit, chance.choice([REFUSE, DROP_REPLY])))
            return spoilt[-1][1]

    def write(writer):
        for turn in range(3):
            for statement in ["UPDATE total SET n = n + 1", f"INSERT INTO log VALUES ({writer}, {turn})"]:
                while (done := attempt("sql", url, "-c", statement, settings=between.settings)).returncode:
                    assert "write conflict" in done.stderr

    with proxy(store, spoil) as between, ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert not share_spoilt or {(True, REFUSE), (True, DROP_REPLY)} <= set(spoilt)
    counts = "SELECT (FROM total), count(*), count(DISTINCT 3 * writer + turn) FROM log"
    assert rows(url, counts, settings=store.settings) == ["24,24,24"]
    assert run("check", url, settings=store.settings).startswith("OK")


def test_a_store_that_ignores_the_condition_is_refused(store, key, url):
    def ignore_condition(request):
        return (200, [("etag", '"0"')], b"") if "if-none-match" in request.headers else None

    with proxy(store, ignore_condition) as between:
        assert "ignores the condition" in attempt("sql", url, "-c", "SELECT 1", settings=between.settings).stderr
        assert store.keys(key) == []
        rows(url, "CREATE TABLE t AS SELECT 1", settings=store.settings)
        assert "ignores the condition" in attempt("sql", url, "-c", "DROP TABLE t", settings=between.settings).stderr
        assert rows(url, "FROM t", "--read-only", settings=between.settings) == ["1"]


def open_transaction(url, statements, settings):
    shell = start("sql", url, "--format=csv", settings=settings, stdin=subprocess.PIPE)
    shell.stdin.write(f"BEGIN; {statements}; SELECT 1 AS begun;\n")
    shell.stdin.flush()
    assert [shell.stdout.readline() for _ in range(2)] == ["begun\n", "1\n"]
    return shell


def test_vacuum_spares_an_open_transaction(store, key, url):
    rows(url, "CREATE TABLE old AS SELECT 7 AS n", settings=store.settings)
    shell = open_transaction(url, "CREATE TABLE new AS SELECT 8 AS n", store.settings)
    vacuum = attempt("sql", url, "-c", "DROP TABLE old; VACUUM RETAIN 0 SECONDS", settings=store.settings)
    assert "a transaction is using" in vacuum.stderr
    assert shell.communicate("FROM old; COMMIT;")[0] == "n\n7\n"
    assert rows(url, "VACUUM RETAIN 0 SECONDS", settings=store.settings)[0].startswith("2,1,")
    assert rows(url, "FROM new", settings=store.settings) == ["8"]
    assert not [name for name in store.keys(key) if ".leases" in name]


def test_a_writer_that_was_taken_for_dead_loses_its_number(store, key, url):
    rows(url, "CREATE TABLE t (n INT)", settings=store.settings)
    shell = open_transaction(url, "INSERT INTO t VALUES (1)", store.settings)
    shell.kill()

    def age_leases(request, content):
        return re.sub(rb"(\.shared\.(?:(?!<LastModified>).)*<LastModified>)\d{4}", rb"\g<1>2001", content)

    with proxy(store, rewrite=age_leases) as between:
        rows(url, "VACUUM RETAIN 0 SECONDS", settings=between.settings)
    assert store.keys(f"{key}/manifests")[-1].endswith(f"{2:020}.json")
    assert not [name for name in store.keys(key) if ".leases" in name or "/data/" in name]


def test_ctrl_c_gives_the_lease_back(store, key, url):
    shell = open_transaction(url, "CREATE TABLE t (n INT)", store.settings)
    assert any(".leases" in name for name in store.keys(key))
    shell.send_signal(signal.SIGTERM)
    shell.wait()
    until(lambda: not any(".leases" in name for name in store.keys(key)), 5)


def test_a_reader_needs_no_right_to_write(store, url):
    rows(url, "CREATE TABLE t AS SELECT 1", settings=store.settings)
    reader = {**store.settings, **READER}
    assert rows(url, "FROM t", settings=reader) == ["1"]
    assert "AccessDenied" in attempt("sql", url, "-c", "INSERT INTO t VALUES (2)", settings=reader).stderr


def test_no_message_shows_a_secret(store, url):
    token = "session-token-3306"

    def quote_request(request):
        details = f"<Message>{WRITER['AWS_ACCESS_KEY_ID']} is unknown</Message><Request>{request.headers}</Request>"
        return 400, [], f"<Error><Code>InvalidToken</Code>{details}</Error>".encode()

    with proxy(store, quote_request) as between:
        refusal = attempt(
            "sql", url, "-c", "SELECT 1", settings={**between.settings, "AWS_SESSION_TOKEN": token}
        ).stderr
    assert "InvalidToken: *** is unknown" in refusal and token not in refusal and "Signature=" not in refusal
    for written in ["s3://id:hush/hush@tests/db", "s3://tests/db?X-Amz-Signature=hush"]:
        for words in [["sql", written], ["run", "--source", written], ["sql", "-c", f"FROM read_csv('{written}')"]]:
            refusal = attempt(*words, settings=store.settings).stderr
            assert "no secret" in refusal and "hush" not in refusal


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("s3://tests/db", "no credentials; set AWS_ACCESS_KEY_ID"),
        ("gs://b/db", "no credentials; set GOOGLE_APPLICATION_CREDENTIALS"),
        ("az://b/db", "no credentials; set AZURE_STORAGE_ACCOUNT_NAME"),
        ("ftp://b/db", "must start with s3://"),
        ("s3:///db", "name of a bucket"),
        ("s3://tests/a/../db", "may be empty, . or .."),
    ],
)
def test_a_url_that_cannot_be_used_sends_no_request(store, tmp_path, place, cause):
    with proxy(store, lambda request: (400, [], b"")) as between:
        # Should the guard fail, every way to credentials still ends at the proxy.
        here = between.settings["AWS_ENDPOINT_URL"]
        ways = ["AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT", "AZURE_MSI_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY"]
        settings = dict.fromkeys(ways, here) | dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_IP"], here[7:])
        assert cause in attempt("sql", place, "-c", "SELECT 1", settings=settings, cwd=tmp_path).stderr
    assert between.requests == [] and list(tmp_path.iterdir()) == []


def test_a_failure_of_the_store_is_not_called_damage(store, url):
    rows(url, f"CREATE TABLE t AS {NUMBERS}", settings=store.settings)

    def refuse_rows(request):
        return (400, [], b"") if request.headers.get("range", "").startswith("bytes=0-") else None

    with proxy(store, refuse_rows) as between:
        failure = attempt("sql", url, "-c", "SELECT sum(n) FROM t", settings=between.settings).stderr
    assert "cannot read" in failure and "damaged" not in failure
    assert "no bucket" in attempt("sql", "--read-only", "s3://missing/db", settings=store.settings).stderr
