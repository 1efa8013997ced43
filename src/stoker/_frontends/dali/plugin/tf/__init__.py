"""The data set for TensorFlow."""
