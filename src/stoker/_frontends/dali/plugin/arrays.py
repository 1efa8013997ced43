"""Turns the engine's batches into arrays that a framework may keep without copying them."""

from stoker._core.batch import Array, Batch


def require_one_shape(batch: Batch, output: str, advice: str = "") -> None:
    if batch.uniform_shape() is None:
        first, other, *_ = dict.fromkeys(map(tuple, batch.shapes.tolist()))
        raise RuntimeError(
            f"{output} cannot be one tensor, because its samples differ in shape: {first} and {other}. "
            f"Resize or crop them{advice}"
        )


def to_owned_array(batch: Batch, output: str) -> Array:
    """Copies a batch that is borrowed, since whoever fed the pipeline may write to that memory again."""
    require_one_shape(batch, output)
    return batch.dense().copy() if batch.array is not None and batch.borrowed else batch.dense()
