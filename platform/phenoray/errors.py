"""The one error that a user can put right."""


class InputError(Exception):
    """A mistake in a user's files or settings. The message says where it is and how to fix it."""
