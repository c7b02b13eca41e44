"""Where the program starts. It imports next to nothing before Ctrl-C is taken care of."""

import os


def main() -> None:
    try:
        import signal

        # An exception in the middle of an import can come out as another one, or be printed and dropped.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    except KeyboardInterrupt:
        os._exit(130)
    from dumpview.cli import main as program

    program.main()


if __name__ == "__main__":
    main()
