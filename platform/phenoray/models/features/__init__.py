"""What `forest`, `cnn` and `kernel` learn from: selected markers and daily weather."""
