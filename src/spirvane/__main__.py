import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:  # `python -m` puts the working folder first, and that may be anybody's.
        del sys.path[0]

    from spirvane.cli.main import main

    sys.exit(main())
