from runtime_support import own_home  # noqa: F401
