"""For `cargo bench fetch`: reads each line's query into a table of PyArrow, and answers with the number of rows."""

import sys

import tpcdi


def main() -> None:
    with tpcdi.connect(sys.argv[1], read_only=True) as con:
        for query in sys.stdin:
            print(con.sql(query).arrow().num_rows, flush=True)


if __name__ == "__main__":
    main()
