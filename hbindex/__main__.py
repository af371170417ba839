"""The entry point of ``python -m hbindex``."""

from hbindex.cli.main import main

if __name__ == "__main__":
    main()
