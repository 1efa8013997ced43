"""Direct forms of the functionals: a few calls of Pillow or torch, for where a program would take longer.

The call of a program costs tens of microseconds, and a PIL result must be copied into Pillow's memory. torch's forms
also serve autograd and tracing, at any size.
"""
