"""Threads, Ctrl-C, forks and the interpreter's end. The time limits only turn a hang into a failure."""

import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tpcdi

ENDLESS = "SELECT sum(value % 7) FROM range(1000000000000000)"
ENDLESS_STREAM = "FROM range(1000000000000000) WHERE value % 10000 = 0"


@pytest.fixture
def python(tmp_path, monkeypatch):
    """Runs a script, which must end well and leave no temporary file."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(script):
        code = "import os, signal, sys, threading, time, tpcdi\ncon = tpcdi.connect()\n" + textwrap.dedent(script)
        done = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", code], capture_output=True, text=True, timeout=60, check=False
        )
        assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
        return done.stdout.split()

    return run


def test_other_threads_run_and_can_interrupt(con):
    has_ended = threading.Event()

    def keep_interrupting():
        while not has_ended.wait(0.1):
            con.interrupt()

    thread = threading.Thread(target=keep_interrupting)
    thread.start()
    with pytest.raises(tpcdi.OperationalError) as raised:
        con.execute(ENDLESS)
    has_ended.set()
    thread.join()
    assert raised.value.kind == "interrupted"


@pytest.mark.parametrize(
    "call",
    [
        f"con.execute('{ENDLESS}')",
        f"con.execute('CREATE TABLE t AS {ENDLESS_STREAM}')",
        f"con.sql('{ENDLESS_STREAM}').fetchall()",
        f"con.sql('{ENDLESS_STREAM}').arrow()",
        f"con.register('t', con.execute('{ENDLESS_STREAM}'))",
        f"pyarrow.table(con.execute('{ENDLESS_STREAM}'))",
    ],
)
def test_ctrl_c_cancels_a_statement(python, call):
    script = f"""
        import pyarrow
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            try:
                {call}
            except pyarrow.ArrowException:
                time.sleep(5)
        except KeyboardInterrupt:
            print("cancelled", len(con.sql("SHOW TABLES").fetchall()))
    """
    assert python(script) == ["cancelled", "0"]


def test_a_child_connects_anew_and_leaves_the_parent_its_database(python):
    script = """
        con.execute("CREATE TABLE t AS FROM range(100000); BEGIN; INSERT INTO t VALUES (1)")
        pending = con.execute("FROM t")
        if os.fork() == 0:
            for use in (lambda: con.execute("SELECT 1"), pending.fetchall):
                try:
                    use()
                except tpcdi.InterfaceError:
                    print("refused")
            print(*tpcdi.connect().sql("SELECT 42").fetchone())
            sys.exit()
        print(os.wait()[1], len(pending.fetchall()))
        con.commit()
        print(*con.sql("SELECT count(value) FROM t WHERE value >= 0").fetchone())
    """
    assert python(script) == ["refused", "refused", "42", "0", "100001", "100001"]


def test_the_interpreter_ends_while_statements_run(python):
    script = f"""
        import contextlib, pandas
        con.register("t", pandas.DataFrame({{"n": range(100000)}}))
        pending = con.execute("SELECT * FROM t, range(100000), range(10000)")
        def work():
            with contextlib.suppress(tpcdi.Error):
                con.execute("{ENDLESS}")
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("end")
    """
    assert python(script) == ["end"]


def test_threads_that_share_a_connection_take_turns(con):
    con.execute("CREATE TABLE t AS SELECT 0 AS n")

    def add(_):
        con.execute("UPDATE t SET n = n + 1")
        con.executemany("UPDATE t SET n = n + ?", [(10,), (100,)])

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(add, range(9)))
    assert con.sql("FROM t").fetchall() == [(999,)]
