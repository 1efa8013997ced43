"""Lists the files of a data set."""
