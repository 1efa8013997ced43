"""Changes of colours and levels."""
