"""From a graph to scheduled programs."""
