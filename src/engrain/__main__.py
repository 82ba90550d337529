"""The `engrain` command, which is also `python -m engrain`."""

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
    from engrain import cli

    cli.main()


if __name__ == "__main__":
    main()
