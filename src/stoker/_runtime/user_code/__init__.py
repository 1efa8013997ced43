"""Calls the user's Python code: converts its arguments, and checks what it returns.

Worker processes import this package, and its objects are sent to them by pickling.
"""
