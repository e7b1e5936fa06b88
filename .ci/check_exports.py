#!/usr/bin/env python3
"""Exports databases in each format, reads them with DuckDB and deltalake, and compares every value."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from deltalake import DeltaTable

# Both engines run this, so DuckDB knows the values without reading any of our files.
EVERY_TYPE = """
CREATE TABLE Scalars (
    "Odd, name" VARCHAR, b BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT NOT NULL, i64 BIGINT, u8 UTINYINT, u64 UBIGINT,
    f32 REAL, f64 DOUBLE, narrow DECIMAL(4,2), wide DECIMAL(38,10), d DATE, t TIME, ts TIMESTAMP, tz TIMESTAMPTZ
);
INSERT INTO Scalars VALUES
    (' é"中,\n', true, -128, 32767, -2147483648, 9223372036854775807, 255, '18446744073709551615', 0.1, 0.1, -99.99,
        '1234567890123456789012345678.0123456789', '9999-12-31', '23:59:59.000001', '9999-12-31 23:59:59.999999',
        '2024-01-02 03:04:05+02:00'),
    ('', false, 0, 0, 0, 0, 0, 0, '-inf', '1e300', 0, 0, '1900-01-01', '00:00:00', '1900-01-01', '1969-12-31 00:00:00Z'),
    ('gone', false, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL);
INSERT INTO Scalars (i32) VALUES (2);
DELETE FROM Scalars WHERE i32 = 1;
CREATE TABLE Nested AS SELECT [1, NULL] AS l, {'at': TIME '08:30:00', 'n': [DATE '2024-01-02']} AS s, 'ab'::BYTEA AS y;
CREATE TABLE Empty (n INT);
"""
# CSV has no form for lists, structs and bytes that other tools agree on.
NOT_IN_CSV = {"Nested"}


def mismatches(tpcdi: str, database: Path, expected_sql: str | None) -> list[str]:
    """Without the SQL that makes the expected tables, the Parquet export stands for them."""
    found = []
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect() as duck:
        out = Path(scratch)
        for kind in ("parquet", "csv", "delta"):
            subprocess.run([tpcdi, "export", database, "--format", kind, "--out", out / kind], check=True)
        duck.execute(f"SET TimeZone = 'UTC'; {expected_sql or ''}")
        tables = sorted(folder.name for folder in (out / "parquet").iterdir())
        for table in tables:
            parquet = duck.read_parquet(str(out / "parquet" / table / "*.parquet"))
            expected = duck.table(table) if expected_sql else parquet
            types = {name: str(kind) for name, kind in zip(expected.columns, expected.types, strict=True)}
            copies = {
                "parquet": parquet,
                "delta": duck.from_arrow(DeltaTable(out / "delta" / table).to_pyarrow_table(engine="datafusion")),
            }
            if table not in NOT_IN_CSV:
                csv = str(out / "csv" / table / "*.csv")
                copies["csv"] = duck.read_csv(csv, header=True, sep=",", dtype=types, allow_quoted_nulls=False)
            for kind, copy in copies.items():
                if copy.columns != expected.columns or not has_same_rows(duck, expected, copy):
                    found.append(f"{table} differs as {kind}")
        print(f"{database}: {len(tables)} tables compared")
    return found if tables else [f"{database} has no table"]


def has_same_rows(
    duck: duckdb.DuckDBPyConnection, expected: duckdb.DuckDBPyRelation, copy: duckdb.DuckDBPyRelation
) -> bool:
    duck.register("expected", expected)
    duck.register("actual", copy)
    # Delta has TIME only as text, which the insert casts back.
    duck.execute("CREATE OR REPLACE TEMPORARY TABLE typed AS FROM expected LIMIT 0; INSERT INTO typed FROM actual")
    different = "(FROM expected EXCEPT ALL FROM typed) UNION ALL (FROM typed EXCEPT ALL FROM expected) LIMIT 1"
    return duck.execute(different).fetchone() is None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tpcdi", help="the program")
    parser.add_argument("warehouse", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([args.tpcdi, "sql", folder, "-c", EVERY_TYPE], check=True, stdout=subprocess.DEVNULL)
        found = mismatches(args.tpcdi, Path(folder), EVERY_TYPE)
    found += mismatches(args.tpcdi, args.warehouse, None)
    print("\n".join(found) or "EQUAL in Parquet, CSV and Delta")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
