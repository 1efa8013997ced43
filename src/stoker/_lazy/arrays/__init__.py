"""Arrays whose steps are noted in plain Python, and then run as one program."""
