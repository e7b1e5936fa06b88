"""The `tpcdi` command."""

import signal
import sys

from . import _native


def main(program: str | None = None) -> None:
    # The command has its own answer to Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main([program or sys.argv[0], *sys.argv[1:]]))


if __name__ == "__main__":
    main("tpcdi")
