"""Each peer's signatures and quirks. No front end imports another."""
