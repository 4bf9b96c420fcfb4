"""The error that users are shown in place of a traceback."""


class MigrateError(Exception):
    """The tool cannot do its job. The message names the file or option, and the cause."""
