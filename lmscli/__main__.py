"""The entry point of `python -m lmscli`."""

import sys

if __name__ == "__main__":
    # `python -m` puts the current folder first on the path, where a user's signal.py would hide Python's own.
    if not sys.flags.safe_path:
        del sys.path[0]
    from lmscli.cli.main import main

    main()
