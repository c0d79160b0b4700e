"""One module per executable, each with a `main`. stage.py holds their common base class."""
