"""A DuckDB connection for `cargo bench`: runs each line of input as SQL, and answers with a line of its first row."""

import sys

import duckdb


def main() -> None:
    with duckdb.connect(sys.argv[1]) as db:
        db.execute("SET enable_progress_bar = false")
        for statement in sys.stdin:
            print(*(db.execute(statement).fetchone() or ()), flush=True)


if __name__ == "__main__":
    main()
