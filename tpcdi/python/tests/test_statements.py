"""Parameters, results, errors, notices and transactions."""

import datetime as dt
import logging
import pickle
import uuid
import warnings
from decimal import Decimal

import numpy
import pandas
import pytest

import tpcdi

UTC = dt.timezone.utc


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**63),
        10**37,
        float("inf"),
        "it's ?; -- \0 ☃",
        b"\0\xff",
        Decimal("-" + "9" * 28 + "." + "1" * 10),
        Decimal("1E+3"),
        Decimal("0.000001"),
        dt.date.min,
        dt.date.max,
        dt.time.max,
        dt.datetime.max,
        dt.datetime(2024, 3, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=-5))),
        dt.timedelta(days=-3, microseconds=7),
        tpcdi.Interval(months=14, days=-1),
        [1, None, 3],
        [Decimal("1.5"), Decimal("100.25"), 7],
        [[1], [], None],
        [],
        {"Name": "a", "tags": ["x"], "nothing": None},
    ],
    ids=repr,
)
def test_a_parameter_comes_back(con, value):
    assert con.execute("SELECT ?", [value]).fetchall() == [(value,)]
    con.execute("CREATE TABLE t AS SELECT $Value AS v", {"value": value})
    assert con.execute("FROM t").fetchall() == [(value,)]


def test_the_values_of_other_libraries_are_parameters(con):
    moment = dt.datetime(2024, 3, 1, 12)
    given = [numpy.int32(7), numpy.bool_(True), numpy.datetime64(moment, "ns"), pandas.Timestamp(moment), pandas.NaT]
    assert con.execute("SELECT ?, ?, ?, ?, ?", given).fetchone() == (7, True, moment, moment, None)
    assert con.execute("SELECT ?", [uuid.UUID(int=1)]).fetchone() == ("00000000-0000-0000-0000-000000000001",)


@pytest.mark.parametrize(
    ("sql", "values", "problem"),
    [
        ("SELECT ?, ?", [1], "number of values is 1, and that of the placeholders . or .1 is 2"),
        ("SELECT '?'", [1], "number of values is 1"),
        ("SELECT ?", "a", "not a str"),
        ("SELECT ?, $1", [1, 2], "beside"),
        ("SELECT $a", {"b": 1}, r"no value is bound to \$a"),
        ("SELECT ?", [object()], "parameter 1: a value of type object"),
        ("SELECT ?", [10**38], "more than 38 digits"),
        ("SELECT ?", [Decimal("NaN")], "no DECIMAL holds"),
        ("SELECT ?", [[1, "a"]], "several types"),
        ("SELECT ?", [pandas.Timestamp("2024-01-01 00:00:00.000000001")], "finer than a microsecond"),
        ("SELECT DATE '9999-12-31' + 1 AS late", [], "column late has a value that Python cannot hold"),
    ],
)
def test_what_does_not_fit_is_refused(con, sql, values, problem):
    with pytest.raises(tpcdi.Error, match=problem):
        con.execute(sql, values).fetchall()


def test_question_marks_count_on_through_a_script(con, tmp_path):
    con.execute("CREATE TABLE t AS SELECT ? AS n; INSERT INTO t VALUES (?); COPY t TO ?", [1, 2, tmp_path / "t.csv"])
    assert con.sql("FROM ? WHERE n > ? LIMIT ?", [tmp_path / "t.csv", 1, 5]).fetchall() == [(2,)]


def test_many_rows_go_in_as_one_commit_or_not_at_all(con):
    con.execute("CREATE TABLE t (n INT PRIMARY KEY, note VARCHAR)")
    rows = ((n, n if n % 2 else f"0{n}") for n in range(12_000))
    assert con.executemany("INSERT INTO t VALUES (?, ?)", rows).rowcount == 12_000
    with pytest.raises(tpcdi.IntegrityError):
        con.executemany("INSERT INTO t SELECT $n, 'x'", [{"n": -1}, {"n": 5}])
    with pytest.raises(tpcdi.ProgrammingError, match="item 1 is no sequence of 2"):
        con.executemany("INSERT INTO t VALUES (?, ?)", [(-1,), ("a", -2, "b")])
    assert con.sql("FROM t ORDER BY n LIMIT 2").fetchall() == [(0, "00"), (1, "1")]
    assert con.sql("SELECT count(*) FROM t").fetchone() == (12_000,)


def test_a_result_can_be_read_again_and_a_cursor_once(con):
    rows = [(n,) for n in range(20_000)]
    result = con.sql("FROM range(20000)")
    assert (result.fetchone(), result.fetchmany(9000), result.fetchall()) == (rows[0], rows[1:9001], rows[9001:])
    assert (result.fetchall(), list(result), len(result.df()), len(result.pl())) == (rows, rows, 20_000, 20_000)
    cursor = con.execute("FROM range(20000)")
    assert (next(cursor), cursor.fetchmany(9000), "9001" in repr(cursor)) == (rows[0], rows[1:9001], True)
    assert cursor.arrow()["value"].to_pylist() == list(range(9001, 20_000))
    assert cursor.fetchall() == []


def test_a_result_that_has_failed_never_looks_whole(con):
    result = con.sql("SELECT CASE WHEN value < 50000 THEN value ELSE error('late') END FROM range(60000)")
    for read in (result.fetchall, result.fetchall, result.df, result.arrow, result.pl):
        with pytest.raises(tpcdi.DataError, match="late"):
            read()


def test_errors_keep_their_kind_and_place(con, tmp_path):
    with pytest.raises(tpcdi.ProgrammingError, match=r"nope \(line 2, column 8\)") as raised:
        con.execute("SELECT 1;\nSELECT nope")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.kind, copy.position, str(copy)) == ("sql", (2, 8, 2, 12), str(raised.value))

    path = tmp_path / "a.csv"
    path.write_text("n\n1\nx\n")
    with pytest.raises(tpcdi.DataError) as raised:
        con.execute("FROM read_csv(?, columns => 'n INT')", [path])
    assert (raised.value.kind, raised.value.location) == ("data", (str(path), 3, "n"))

    con.execute("CREATE TABLE t (n INT NOT NULL CHECK (n > 0))")
    for value in (None, 0):
        with pytest.raises(tpcdi.IntegrityError):
            con.execute("INSERT INTO t VALUES (?)", [value])


def test_notices_are_warnings_of_the_caller_or_go_to_a_log(con, caplog):
    sql = "APPLY SNAPSHOT INTO t FROM (SELECT 1 AS id WHERE false) KEYS (id) STORED AS SCD TYPE 1"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(2):
            con.execute(sql)
    assert [(it.category, it.filename) for it in caught] == [(tpcdi.Notice, __file__)] * 2
    tpcdi.connect(on_notice=logging.getLogger("load").warning).execute(sql)
    assert "the source is empty" in caplog.text


def test_a_result_shows_as_a_table_whose_text_stays_text(con):
    result = con.sql("""SELECT value AS "<n>", '<script>' || chr(27) AS note FROM range(1000000000000)""")
    assert repr(result).splitlines()[:4] == [
        "   <n>  note",
        "bigint  varchar",
        "------  ------------",
        r"     0  <script>\x1b",
    ]
    page = result._repr_html_()
    assert "<th>&lt;n&gt;" in page and page.count("&lt;script&gt;") == 20 and "<script" not in page
    assert result.fetchone() == (0, "<script>\x1b")


def test_transactions(tmp_path):
    with tpcdi.connect(tmp_path) as con, tpcdi.connect(tmp_path, autocommit=False) as other:
        con.execute("CREATE TABLE t AS SELECT 1 AS n")
        with pytest.warns(tpcdi.Notice, match="nothing is rolled back"):
            con.rollback()
        with pytest.raises(ZeroDivisionError), con.transaction():
            con.execute("DELETE FROM t")
            raise ZeroDivisionError
        other.execute("UPDATE t SET n = 2")
        assert con.session().sql("FROM t").fetchall() == [(1,)]
        con.execute("UPDATE t SET n = 3")
        with pytest.raises(tpcdi.ConflictError):
            other.commit()
        other.execute("UPDATE t SET n = n + 1")
    reader = tpcdi.connect(tmp_path, read_only=True, threads=1, memory_limit="50MB")
    assert reader.sql("FROM t").fetchall() == [(4,)]
    with pytest.raises(tpcdi.ProgrammingError, match="read-only"):
        reader.execute("DELETE FROM t")
