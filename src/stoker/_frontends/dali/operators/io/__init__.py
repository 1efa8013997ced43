"""Readers, decoders and file operators."""
