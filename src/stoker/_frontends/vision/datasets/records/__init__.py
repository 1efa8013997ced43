"""Data sets over files that hold many samples each: WebDataset shards, TFRecord and Parquet."""
