"""What stops work through no fault of the files or settings."""

from phenoray.errors import InputError


class ResourceError(InputError):
    """A disk or the cluster fell short. Once the user has seen to it, the work can be resumed."""
