"""Lists of boxes for the tests of the detection operators."""

import numpy as np

COUNTS = [0, 1, 2, 3, 7, 0, 17, 60]
NO_BOXES = np.zeros((0, 4), np.float32)


def random_boxes(counts=COUNTS, axes=2, ends=True, seed=0):
    """Relative boxes: a start, and then an end or a size."""
    rng = np.random.default_rng(seed)
    samples = []
    for count in counts:
        sizes = rng.uniform(0.05, 0.7, (count, axes))
        starts = rng.random((count, axes)) * (0.999 - sizes)
        samples.append(np.hstack([starts, starts + sizes if ends else sizes]).astype(np.float32))
    return samples


def labels_of(boxes):
    return [np.arange(10, 10 + len(sample), dtype=np.int32) for sample in boxes]


def scalars(values, dtype=np.float32):
    return [np.array(value, dtype) for value in values]


def ssd_anchors():
    """The 8732 anchors of SSD300, as a flat list of edges."""
    sizes = np.array([21, 45, 99, 153, 207, 261, 315]) / 300
    anchors = []
    for level, cells in enumerate([38, 19, 10, 5, 3, 1]):
        side = sizes[level]
        shapes = [(side, side), (np.sqrt(side * sizes[level + 1]),) * 2]
        for root in np.sqrt([2, 3] if 1 <= level <= 3 else [2]):
            shapes += [(side * root, side / root), (side / root, side * root)]
        centres = (np.indices((cells, cells)).reshape(2, -1).T[:, ::-1] + 0.5) / cells
        anchors += [np.hstack([centres - half, centres + half]) for half in np.minimum(shapes, 1) / 2]
    return np.concatenate(anchors).ravel().tolist()


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test on each column, at a level of about one in 100,000."""
    ours, theirs = (np.sort(np.reshape(side, (len(side), -1)).round(4), axis=0) for side in (ours, theirs))
    for column, (a, b) in enumerate(zip(ours.T, theirs.T, strict=True)):
        points = np.concatenate([a, b])
        gap = np.abs(np.searchsorted(a, points, "right") / len(a) - np.searchsorted(b, points, "right") / len(b)).max()
        assert gap < 2.5 * np.sqrt(1 / len(a) + 1 / len(b)), f"column {column}"
