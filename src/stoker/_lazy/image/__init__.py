"""The lazy image: a PIL image that notes what is done to it, and computes its pixels when they are needed."""
