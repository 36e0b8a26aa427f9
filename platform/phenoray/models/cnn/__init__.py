"""The convolutional network of Bavykina et al. (2022), on images of markers and weather."""
