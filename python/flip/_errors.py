class Error(Exception):
    """A fault in a profile or an argument. The message is the one that the `flip` command would print."""

    __module__ = "flip"
