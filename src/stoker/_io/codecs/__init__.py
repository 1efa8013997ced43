"""Image decoding outside the native core, and the native decoder's settings."""
