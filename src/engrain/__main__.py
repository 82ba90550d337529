"""`python -m engrain` is the `engrain` command."""

from engrain.cli import main

if __name__ == "__main__":
    main()
