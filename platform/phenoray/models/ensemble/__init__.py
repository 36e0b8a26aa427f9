"""The default model: all the others that the data allows, weighted out of fold."""
