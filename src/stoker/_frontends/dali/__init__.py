"""The front end that is shaped like NVIDIA DALI."""
