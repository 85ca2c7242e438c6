"""`python -m separability` is the command."""

from separability.cli.main import main

if __name__ == "__main__":
    main()
