"""Every type goes to each library and back, or is refused by name."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import pandas
import polars
import pyarrow
import pytest

import tpcdi

VALUES = {
    "BOOLEAN": ["true", "false"],
    "TINYINT": ["-128", "127"],
    "SMALLINT": ["-32768", "32767"],
    "INTEGER": ["-2147483648", "2147483647"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "UTINYINT": ["0", "255"],
    "USMALLINT": ["0", "65535"],
    "INTEGER UNSIGNED": ["0", "4294967295"],
    "UBIGINT": ["0", "18446744073709551615"],
    "REAL": ["0.1", "'-inf'"],
    "DOUBLE": ["0.1", "'NaN'", "'inf'"],
    "DECIMAL(38,0)": ["9" * 38, "-" + "9" * 38],
    "DECIMAL(38,37)": ["1." + "0" * 36 + "1"],
    "DECIMAL(4,2)": ["-99.99"],
    "VARCHAR": ["''", "'007'", "'too long to stand within a view ☃'"],
    "BLOB": ["''", "decode('00ff', 'hex')"],
    "DATE": ["'0001-01-01'", "'9999-12-31'"],
    "TIME": ["'00:00:00'", "'23:59:59.999999'"],
    "TIMESTAMP": ["'0001-01-01 00:00:00'", "'9999-12-31 23:59:59.999999'"],
    "TIMESTAMPTZ": ["'0001-01-01 00:00:00+00'", "'9999-12-31 23:59:59.999999+00'"],
    "INTERVAL": ["'1 month 2 days 00:00:03.000004'", "'-5 days'"],
    "BIGINT[]": ["[9223372036854775807, NULL]", "[]"],
    "VARCHAR[][]": ["[['a', NULL], NULL, ['too long to stand within a view']]"],
    "STRUCT<day DATE, amounts DECIMAL(38,0)[]>": ["{day: DATE '9999-12-31', amounts: [" + "9" * 38 + "]}"],
}


def through_duckdb(result):
    peer = duckdb.connect()
    peer.execute("CREATE TABLE copy AS FROM result")
    return peer.table("copy")


LIBRARIES = {
    "pandas": tpcdi.Result.df,
    "polars": tpcdi.Result.pl,
    "pyarrow": tpcdi.Result.arrow,
    "duckdb": through_duckdb,
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("condition", ["true", "v IS NOT NULL", "v IS NULL", "false"])
def test_round_trip(con, library, kind, condition):
    rows = ", ".join(f"(CAST({value} AS {kind}))" for value in [*VALUES[kind], "NULL"])
    con.execute(f"CREATE TEMPORARY TABLE t (v {kind}); INSERT INTO t VALUES {rows}")
    sent = con.sql(f"FROM t WHERE {condition}")
    if (library, kind) == ("polars", "INTERVAL") and condition in ("true", "v IS NOT NULL"):
        with pytest.raises(tpcdi.NotSupportedError, match="column v: Polars cannot hold an INTERVAL"):
            sent.pl()
        return
    con.register("back", LIBRARIES[library](sent))
    back = con.sql("FROM back")
    assert (back.description, repr(back.fetchall())) == (sent.description, repr(sent.fetchall()))


@pytest.mark.parametrize("read", [pyarrow.table, polars.DataFrame, pandas.DataFrame.from_arrow, through_duckdb])
def test_a_library_reads_the_stream_and_meets_its_error(con, read):
    con.register("back", read(con.execute("SELECT value, 'row ' || value AS note FROM range(100000)")))
    assert con.sql("SELECT count(DISTINCT note), sum(value) FROM back").fetchone() == (100_000, 4_999_950_000)
    failing = "SELECT CASE WHEN value < 50000 THEN value ELSE error('late', chr(0)) END AS n FROM range(60000)"
    with pytest.raises(Exception, match="late"):
        read(con.execute(failing))


def test_rows_cross_without_a_copy(con):
    table = pyarrow.table({"n": range(100_000), "note": [f"too long for a view {n}" for n in range(100_000)]})
    con.register("t", table)
    back = con.sql("FROM t").arrow()
    assert back["n"].chunk(0).buffers()[1].address == table["n"].chunk(0).buffers()[1].address
    assert back["note"].chunk(0).buffers()[2].address == table["note"].chunk(0).buffers()[2].address


NOON = dt.datetime(2024, 3, 1, 12)
NOON_IN_TOKYO = dt.datetime(2024, 3, 1, 3, tzinfo=dt.timezone.utc)


@pytest.mark.parametrize(
    ("frame", "value"),
    [
        (pandas.DataFrame({"v": pandas.Categorical(["a"])}), "a"),
        (pandas.DataFrame({"v": pandas.Series([NOON], dtype="datetime64[ns]")}), NOON),
        (pandas.DataFrame({"v": [pandas.Timestamp(NOON, tz="Asia/Tokyo")]}), NOON_IN_TOKYO),
        (pandas.DataFrame({"v": [dt.timedelta(days=400, seconds=1)]}), dt.timedelta(days=400, seconds=1)),
        (pandas.DataFrame({"v": [None]}), None),
        (pandas.DataFrame({"v": [1, 2, 3, 9]}).iloc[[3]], 9),
        (polars.DataFrame({"v": ["a"]}, schema={"v": polars.Enum(["b", "a"])}).lazy(), "a"),
        (polars.DataFrame({"v": [None]}), None),
        (polars.DataFrame({"v": [[1, 2]]}, schema={"v": polars.Array(polars.Int8, 2)}), [1, 2]),
        (pyarrow.table({"v": pyarrow.array([uuid.UUID(int=1).bytes], pyarrow.uuid())}), str(uuid.UUID(int=1))),
        (pyarrow.table({"v": pyarrow.array([Decimal("1.5")], pyarrow.decimal256(50, 2))}), Decimal("1.5")),
        (pyarrow.table({"v": pyarrow.array([dt.date.max], pyarrow.date64())}), dt.date.max),
        (pyarrow.table({"v": [{"a": [0]}, {"a": [1, 2]}]}).slice(1), {"a": [1, 2]}),
        (pyarrow.table({"v": [{"a": {"b": 1}}, {"a": {"b": 2}}]}).slice(1), {"a": {"b": 2}}),
        (pandas.DataFrame(index=pandas.DatetimeIndex([NOON])), NOON),
        (pandas.DataFrame({"v": ["a"]}).set_index("v", drop=False), "a"),
        (duckdb.sql("SELECT 'a'::ENUM('a', 'b') AS v"), "a"),
    ],
)
def test_the_other_types_of_a_library_are_converted(con, frame, value):
    con.register("t", frame)
    assert con.sql("FROM t").fetchall() == [(value,)]


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        (pandas.DataFrame({"v": [pandas.Timestamp(1)]}), "column v: .* finer than a microsecond"),
        (pandas.DataFrame({"v": [pandas.Timedelta(1)]}), "column v: .* finer than a microsecond"),
        (pandas.DataFrame({"v": [pandas.Period("2024-03")]}), "column v: the type pandas.period"),
        (pandas.DataFrame({"v": [1, "a"]}), "column v"),
        (pyarrow.table({"v": pyarrow.array([Decimal(10**40)], pyarrow.decimal256(50, 0))}), "column v"),
        (pyarrow.table({"v": pyarrow.array([2**62], pyarrow.timestamp("s"))}), "column v"),
        (pyarrow.table({"v": [1], "V": [2]}), "(?i)column.* v"),
        (duckdb.sql("SELECT MAP {1: 2} AS v"), "column v: .* MAP"),
        (duckdb.sql(f"SELECT {2**127 - 1}::HUGEINT AS v"), "column v: .* more than 38 digits"),
        (duckdb.sql("SELECT TIME '24:00:00' AS v"), "column v: a TIME"),
        (polars.DataFrame({"v": [1]}, schema={"v": polars.Int128}), "column v: .* 128 bits"),
        (pandas.DataFrame({"v": [5, 7]}).groupby("v").agg({"v": "count"}), "column v: the index has that name"),
        (pandas.DataFrame({"v": [NOON.date(), NOON]}), "column v: it mixes"),
        (pandas.DataFrame({"v": [NOON, NOON_IN_TOKYO]}), "column v: it mixes"),
        (pandas.Series([1]), "to_frame"),
        ([1, 2], "a list cannot be registered"),
    ],
)
def test_what_no_column_holds_is_refused_by_name(con, frame, problem):
    con.register("t", pyarrow.table({"earlier": [1]}))
    with pytest.raises(tpcdi.Error, match=problem):
        con.register("t", frame)
    assert con.sql("FROM t").fetchall() == [(1,)]


def test_a_stream_that_fails_registers_nothing(con):
    def batches():
        yield pyarrow.record_batch({"n": [1]})
        raise OSError("the line broke")

    with pytest.raises(tpcdi.DataError, match="the line broke"):
        con.register("t", pyarrow.RecordBatchReader.from_batches(pyarrow.schema({"n": "int64"}), batches()))
    assert con.sql("SHOW TABLES").fetchall() == []


def test_a_frame_can_be_read_twice_replaced_and_dropped(con):
    con.register('my "frame"', pandas.DataFrame({"n": [1, 2]}, index=pandas.Index(["a", "b"], name="key")))
    con.register('my "frame"', con.sql('SELECT a.key, sum(b.n) FROM "my ""frame""" a, "my ""frame""" b GROUP BY 1'))
    assert con.sql('FROM "my ""frame""" ORDER BY 1').fetchall() == [("a", 3), ("b", 3)]
    con.unregister('my "frame"')
    assert con.sql("SHOW TABLES").fetchall() == []


def test_a_frame_of_pandas_can_be_changed(con):
    result = con.sql("SELECT 1 AS n, 'a' AS n, 0.5::DOUBLE AS x")
    frame = result.df()
    frame.iloc[0] = [2, "b", 1.5]
    assert (list(frame.columns), result.fetchall()) == (["n", "n", "x"], [(1, "a", 0.5)])


def test_a_change_to_a_frame_of_pandas_reaches_no_table(con):
    frame = pandas.DataFrame({"n": [1]})
    con.register("t", frame)
    frame.loc[0, "n"] = 99
    assert con.sql("FROM t").fetchall() == [(1,)]


def test_intervals_without_months_are_durations(con):
    result, span = con.sql("SELECT INTERVAL '2 days 3 hours' AS v"), dt.timedelta(days=2, hours=3)
    assert (result.df()["v"][0], result.pl()["v"][0]) == (span, span)


def test_a_cursor_keeps_the_rows_that_it_could_not_give(con):
    for run in (con.execute, con.sql):
        rows = run("SELECT DATE '9999-12-29' + value::INT AS day, INTERVAL '1 month' AS step FROM range(4)")
        assert rows.fetchone()[0] == dt.date(9999, 12, 29)
        for read in (rows.fetchall, rows.pl, rows.fetchall):
            with pytest.raises(tpcdi.DatabaseError, match="cannot hold"):
                read()
        assert [day for day, _ in rows.fetchmany(2)] == [dt.date(9999, 12, 30), dt.date.max]
