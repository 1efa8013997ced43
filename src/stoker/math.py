"""Element-wise functions of nodes."""
