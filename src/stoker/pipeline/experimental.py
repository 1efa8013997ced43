"""Where DALI keeps a second `pipeline_def`. Here the two are one."""

from stoker.pipeline._definition import pipeline_def

__all__ = ["pipeline_def"]
