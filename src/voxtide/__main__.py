"""`python -m voxtide`."""

from voxtide.cli import main

if __name__ == "__main__":
    main()
