"""Image decoding outside the native core, and access to the native decoder's headers and settings."""
