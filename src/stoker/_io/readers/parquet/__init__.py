"""The source of Parquet files. Importing one of its modules needs pyarrow."""

DEFAULT_WINDOW_BYTES = 1 << 29
