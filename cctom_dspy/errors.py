"""The errors that users are meant to read. Each message names its cause in one line."""


class CCToMError(Exception):
    """Work that could not be finished. The command line exits with 1."""


class InputError(CCToMError, ValueError):
    """A mistake in an argument or a file. The command line exits with 2."""
