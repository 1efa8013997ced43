"""Finds damage in containers. FFmpeg reads on past it, and tells only its log, which belongs to the whole process.

Each format's module walks a file's headers, and counts the frames that they tell of.
"""
