"""What the geometric transforms do to pixels and to coordinates, and how they draw their parameters."""
