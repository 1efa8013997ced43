"""Checks the iterators' arguments."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from stoker._frontends.dali.pipeline.pipeline import Pipeline


def check_pipelines(pipelines: Any) -> list[Pipeline]:
    pipes = list(pipelines) if isinstance(pipelines, Iterable) and not isinstance(pipelines, Pipeline) else [pipelines]
    if not pipes:
        raise ValueError("pipelines is empty")
    for pipe in pipes:
        if not isinstance(pipe, Pipeline):
            advice = " (call a pipeline_def function to get one)" if callable(pipe) else ""
            raise TypeError(f"pipelines must be a stoker Pipeline or a list of them, not {pipe!r}{advice}")
    if len(set(map(id, pipes))) < len(pipes):
        raise ValueError("pipelines has the same pipeline twice")
    sizes = [pipe.max_batch_size for pipe in pipes]
    if len(set(sizes)) > 1:
        raise ValueError(f"all pipelines need the same batch_size, but they have {sizes}")
    return pipes


def check_size(value: Any, reader_name: str | None, last_batch_padded: bool, pipelines: int) -> int:
    """Returns the size, or -1 if there is none. Code often divides to get it, so a fraction is cut off."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"size={value!r} must be a number of samples, or -1")
    samples = max(int(float(value)), -1)
    if samples == 0:
        raise ValueError(f"size={value!r} must be at least 1, or -1")
    if reader_name and samples > 0:
        raise ValueError(f"size={value!r} cannot be combined with reader_name, which determines it")
    if reader_name and last_batch_padded:
        raise ValueError("last_batch_padded cannot be combined with reader_name: set the reader's pad_last_batch")
    if not reader_name and samples < 0 and pipelines > 1:
        raise ValueError("several pipelines need reader_name or size, to end their epochs together")
    return samples


def check_auto_reset(value: Any) -> Literal["yes", "no"]:
    if value in (True, "yes", "True"):
        return "yes"
    if value in (False, None, "no", "False"):
        return "no"
    raise ValueError(f'auto_reset={value!r} must be True or "yes", or else False, None or "no"')


def check_output_map(output_map: Any, output_counts: Sequence[int]) -> list[str]:
    if not isinstance(output_map, Iterable):
        raise TypeError(f"output_map={output_map!r} must be a list with a name for each output")
    names = [output_map] if isinstance(output_map, str) else list(output_map)
    if len(set(names)) < len(names):
        raise ValueError(f"output_map={names} has a name twice")
    for count in output_counts:
        if count != len(names):
            raise ValueError(f"output_map={names} needs a name for each output, and the pipeline has {count}")
    return names
