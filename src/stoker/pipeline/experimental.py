"""Where DALI keeps a second `pipeline_def`. Here the two are one."""

from stoker._frontends.dali.pipeline.definition import pipeline_def

__all__ = ["pipeline_def"]
