"""Ray actors that make batches for either front end."""
