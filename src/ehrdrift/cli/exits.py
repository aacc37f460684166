"""The command's exit codes."""

FAILED, MISUSED, DECAYED, INTERRUPTED = 1, 2, 3, 130


class UsageError(Exception):
    """The command's own flags are wrong."""
