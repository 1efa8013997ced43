"""The stores that libcurl reads."""
