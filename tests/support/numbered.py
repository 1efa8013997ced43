"""Data sets whose samples are told by their labels, and pipelines that give those."""

import numpy as np

import stoker


def write_files(folder, count):
    """File i holds the one byte i."""
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number:03}" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(bytes([number]))
    return [str(path) for path in paths]


def pipeline_of(graph, batch_size, lib=stoker, **options):
    pipe = lib.Pipeline(batch_size, 1, None, **({"seed": 1} | options))
    with pipe:
        pipe.set_outputs(*graph())
    return pipe


def label_pipeline(files, batch_size, lib=stoker, options=None, **reader):
    """Its reader is called "reader"."""
    return pipeline_of(
        lambda: lib.fn.readers.file(files=files, name="reader", **reader)[1:], batch_size, lib, **(options or {})
    )


def numbers(batch):
    """Of a pipeline's output or a framework's tensor."""
    return np.asarray(batch.as_array() if hasattr(batch, "as_array") else batch).ravel().tolist()


def epoch(iterator, name="label"):
    """The batches of an iterator over one pipeline."""
    return [numbers(entry[name]) for (entry,) in iterator]


def flat(lists):
    return [item for items in lists for item in items]


@stoker.pipeline_def(batch_size=4, num_threads=2, seed=1)
def counting(function, **options):
    """Hands the function the numbers from 0 on."""
    numbers = stoker.fn.external_source(lambda info: np.int64(info.idx_in_epoch), batch=False)
    return stoker.fn.python_function(numbers, function=function, **options)


def values(pipe, batches=3):
    return [value for _ in range(batches) for value in pipe.run()[0].as_array().tolist()]
