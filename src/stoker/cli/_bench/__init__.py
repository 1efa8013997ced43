"""`stoker bench`: stoker beside its peers, on the same files."""
