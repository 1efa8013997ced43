"""Data behind URLs: S3, Google Cloud Storage and the web through libcurl, and other schemes through fsspec."""
