"""Operators that draw on images or erase parts of them."""
