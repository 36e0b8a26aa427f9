"""What `forest` and `cnn` learn from: selected markers and daily weather."""
