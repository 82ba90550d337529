"""The `engrain` command, which is also `python -m engrain`."""

import atexit
import os
import sys


def main() -> None:
    # NumPy's threads would spin for a tenth of a second after they start, on the cores that load the model.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if "hook" in sys.argv:
        # A host waits for its hook, and the command line takes longer to import than a server takes to answer.
        from engrain.integrations.hooks import client

        if (options := client.plain_options(sys.argv[1:])) is not None:
            client.run(options)
    succeeded = False

    @atexit.register
    def leave() -> None:
        # This runs last, once threads have ended and pending work is saved. All that is left is to take the models and
        # modules apart, which would be a twentieth of a recall.
        if succeeded:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(0)

    from engrain import cli

    try:
        cli.main()
    except SystemExit as ending:
        succeeded = not ending.code
        raise


if __name__ == "__main__":
    main()
