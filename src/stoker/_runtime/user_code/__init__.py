"""Calling the user's Python code: what it is handed, what it may return, and the processes that it can run in.

A worker process imports this package, and whatever is here travels to it by pickling.
"""
