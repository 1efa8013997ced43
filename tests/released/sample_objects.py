"""The objects whose pickles are kept. Only public names are used, so this runs on every release.

A sample that a release has recorded must not change. Add one under a new name instead.
"""

import enum
import functools
import inspect
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch

import stoker
from stoker import datasets, fn, ops, tfrecord, transforms, tv_tensors, types
from stoker.auto_aug import augmentations, auto_augment, core
from stoker.plugin import pytorch
from stoker.tensors import TensorCPU, TensorListCPU
from stoker.transforms import v2
from tests.support.images import encode
from tests.support.videos import write_video


class Sample(NamedTuple):
    """`use` gives what the object does. `timed` says that its floats are measurements."""

    make: Callable[[], Any]
    use: Callable[[Any], Any] = repr
    timed: bool = False


SAMPLES: dict[str, Sample] = {}


def pixels(seed=0, shape=(20, 24, 3)):
    return (np.arange(np.prod(shape)) * (37 + 2 * seed) % 251).astype(np.uint8).reshape(shape)


def write_files():
    """Into the current folder, since pickles hold the paths."""
    for number in range(12):
        path = Path("photos", f"class{number // 2}", f"{number:02}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(pixels(number), "PNG"))
    for number, label in enumerate(("run", "walk")):
        write_video(Path("videos", label, "0.mp4"), 8 + 4 * number)
    images = [{"id": n, "file_name": f"class0/{n:02}.png", "height": 20, "width": 24} for n in range(2)]
    shape = {"bbox": [2, 3, 9, 8], "segmentation": [[2, 3, 11, 3, 11, 11]], "area": 36, "iscrowd": 0}
    notes = [{"id": n, "image_id": n, "category_id": 1, "caption": f"picture {n}", **shape} for n in range(2)]
    Path("coco.json").write_text(json.dumps({"images": images, "annotations": notes, "categories": [{"id": 1}]}))
    Path("broken/class").mkdir(parents=True)
    Path("broken/class/0.png").write_bytes(b"no image")
    Path("broken/class/1.png").write_bytes(encode(pixels(), "PNG"))


def image():
    return torch.from_numpy(pixels()).permute(2, 0, 1).contiguous()


def detection():
    boxes = tv_tensors.BoundingBoxes([[2, 3, 15, 14], [5, 5, 5, 5]], format="XYXY", canvas_size=(20, 24))
    return {"image": tv_tensors.Image(image()), "boxes": boxes, "labels": torch.tensor([1, 2])}


def points():
    return tv_tensors.KeyPoints([[2.0, 3.0], [50.0, 1.0]], canvas_size=(20, 24))


def batch():
    return torch.stack([image(), 255 - image()]).float(), torch.tensor([0, 2])


def floats():
    return image() / 255


def pil():
    return PIL.Image.fromarray(pixels())


INPUTS = {
    "ClampBoundingBoxes ConvertBoundingBoxFormat RandomIoUCrop SanitizeBoundingBoxes SetClampingMode": detection,
    "ClampKeyPoints SanitizeKeyPoints": points,
    "CutMix MixUp": batch,
    "GaussianNoise Normalize": floats,
    "LinearTransformation": lambda: floats()[:, :1, :1],
    "PILToTensor ToImage ToTensor": pil,
    "UniformTemporalSubsample": lambda: tv_tensors.Video(torch.stack([image(), 255 - image(), image() // 2])),
}
INPUT_OF = {name: make for names, make in INPUTS.items() for name in names.split()}
REQUIRED = {
    **{"alpha": (0.5, 1.5), "bits": 3, "boxes": [[1, 2, 9, 8]], "centers": [[8, 8]], "clamping_mode": "hard"},
    **{"color": (255, 0, 9), "degrees": 25, "dtype": torch.float32, "format": "XYWH", "kernel_size": 3},
    **{"lambd": torch.flipud, "lines": [[1, 2, 9, 8]], "max_size": 19, "mean": (0.5,), "mean_vector": torch.ones(3)},
    **{"min_size": 9, "mul": (0.5, 1.5), "num_samples": 2, "p": 0.25, "padding": (1, 2), "positions": [[1, 1]]},
    **{"points": [[1, 1], [9, 2], [5, 9]], "quality": 50, "radius": 4, "scale": 9.0, "sharpness_factor": 2},
    **{"size": (9, 12), "std": [2], "table": list(range(255, -1, -1)), "target_size": (9, 12), "text": "a"},
    **{"threshold": 99, "tile": 6, "transformation_matrix": torch.eye(3) * 2, "value": (-9, 9)},
}
OPTIONAL = {
    "ColorJitter": {"brightness": 0.4, "contrast": 0.3, "saturation": 0.2, "hue": 0.1},
    "CutMix": {"num_classes": 3},
    "GaussianBlur": {"kernel_size": 3},
    "MixUp": {"num_classes": 3, "alpha": 0.5},
    "Pad": {"fill": 7},
    "RandomAffine": {"translate": (0.1, 0.2), "scale": (0.8, 1.2), "shear": 5, "fill": (1, 2, 3)},
    "RandomCrop": {"padding": 2, "fill": 3},
    "ScaleJitter": {"scale_range": (0.8, 2.0)},
}


def build_transform(library, name):
    cls, options = getattr(library, name), dict(OPTIONAL.get(name, {}))
    for key, parameter in inspect.signature(cls).parameters.items():
        if key == "transforms":
            options[key] = [library.RandomCrop(12), library.RandomHorizontalFlip()]
        elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            options[key] = REQUIRED[key]
    with warnings.catch_warnings(action="ignore"):
        return cls(**options)


def applying(make_input):
    return lambda transform: [repr(transform), *(transform(make_input()) for _ in range(3))]


def after(make, use):
    def make_and_use():
        use(made := make())
        return made

    return make_and_use


def add(name, make, use=repr, *, also_used=False, timed=False):
    SAMPLES[name] = Sample(make, use)
    if also_used:
        SAMPLES[f"{name}, used"] = Sample(after(make, use), use, timed)


def add_transforms():
    for prefix, library in (("v1", transforms), ("v2", v2)):
        for name in library.__all__:
            if type(getattr(library, name)) is type:
                only_built = name in ("Transform", "RandomTransforms", "ToGPU")
                use = repr if only_built else applying(INPUT_OF.get(name, image))
                add(
                    f"{prefix}.{name}", functools.partial(build_transform, library, name), use, also_used=not only_built
                )
    bicubic, by_type = v2.InterpolationMode.BICUBIC, {tv_tensors.Image: 9, "others": 0}
    for name, make, make_input in (
        ("an enum", lambda: v2.Resize(9, bicubic), image),
        ("fills by type", lambda: v2.RandomZoomOut(by_type, p=1), detection),
        ("types by type", lambda: v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, True), detection),
        ("no labels", lambda: v2.SanitizeBoundingBoxes(labels_getter=None), detection),
        ("a functional", lambda: v2.Lambda(v2.functional.horizontal_flip, tv_tensors.Image), detection),
        ("each sample", lambda: v2.Compose([v2.RandomCrop(9)], per_sample=True), lambda: batch()[0]),
    ):
        add(f"v2 with {name}", make, applying(make_input))
    add("v1 with a functional", lambda: transforms.Lambda(transforms.functional.hflip), applying(pil))
    add("a model", lambda: torch.nn.Sequential(v2.Resize(9), transforms.Normalize([1], [2])), applying(floats))
    add("a static method", lambda: transforms.RandomCrop.get_params, lambda draw: draw(image(), (4, 4)))
    add("a subclass of a transform", lambda: OwnCrop(9), applying(image))


class OwnCrop(v2.RandomCrop):
    def transform(self, inpt, params):
        return 255 - super().transform(inpt, params)


def add_values():
    resize = v2.Resize((10, 12))
    for name, make in {
        "Image": lambda: tv_tensors.Image(image()),
        "Video": INPUT_OF["UniformTemporalSubsample"],
        "Mask": lambda: tv_tensors.Mask(image()[0]),
        "BoundingBoxes": lambda: detection()["boxes"],
        "rotated boxes": lambda: tv_tensors.BoundingBoxes(
            [[9.0, 9, 4, 6, 30]], format="CXCYWHR", canvas_size=(20, 24), clamping_mode="hard"
        ),
        "KeyPoints": points,
        "Label": lambda: tv_tensors.Label([1, 0], categories=["cat", "dog"]),
        "TVTensor": lambda: image().as_subclass(tv_tensors.TVTensor),
    }.items():
        add(f"tv_tensors.{name}", make, lambda value: resize(tv_tensors.Image(image()), value))
    for module in (stoker, types, transforms, tv_tensors, pytorch):
        for name in module.__all__:
            if isinstance(cls := getattr(module, name), enum.EnumType):
                add(f"enum {name}", functools.partial(tuple, cls))
    add("SampleInfo", lambda: types.SampleInfo(1, 2, 3, 4))
    add("BatchInfo", lambda: types.BatchInfo(1, 2))
    add("TensorLayout", lambda: types.TensorLayout("HWC"))
    add("ScalarConstant", lambda: types.ScalarConstant(3).uint8(), in_graph(lambda number, x: x + number))
    add("newaxis", lambda: stoker.newaxis, in_graph(lambda axis, x: x[axis]))
    add("a named newaxis", lambda: stoker.newaxis("F"), in_graph(lambda axis, x: x[axis]))
    add("Feature", lambda: tfrecord.FixedLenFeature([2], tfrecord.int64, 7))
    add("TensorCPU", lambda: TensorCPU(pixels(), "HWC"), lambda tensor: (np.array(tensor), tensor.layout()))
    ragged = [pixels(0, (2, 3)), pixels(1, (4, 1))]
    for name, make in {
        "of one array": lambda: TensorListCPU(pixels(), "WC"),
        "of views": lambda: TensorListCPU(ragged, "HW", contiguous=False),
        "of one buffer": lambda: TensorListCPU(ragged, "HW"),
        "of nothing": lambda: TensorListCPU([]),
        "of a pipeline": lambda: pipeline_of(lambda x: fn.flip(x)).run()[0],
    }.items():
        add(f"TensorListCPU {name}", make, contents)
    SAMPLES["Stats"] = Sample(statistics, lambda stats: (stats.samples, "Bottleneck" in str(stats)), timed=True)


def contents(tensors):
    return tensors.layout(), tensors.dtype, [(np.array(tensor), tensor.source_info()) for tensor in tensors]


def pipeline_of(graph):
    return stoker.pipeline_def(lambda: graph(types.Constant(pixels(), layout="HWC")))(
        batch_size=2, num_threads=1, seed=5
    )


def in_graph(apply):
    return lambda value: [contents(output) for output in pipeline_of(lambda x: apply(value, x)).run()]


def statistics():
    (pipe := pipeline_of(fn.flip)).run()
    return pipe.stats()


def brighten(data, amount):
    return fn.brightness(data, brightness=amount)


def two_pictures():
    return [pixels(1), pixels(2)]


def add_operators():
    applied = in_graph(lambda operator, x: operator(x))
    add("an fn function", lambda: fn.flip, applied)
    add("ops.Resize", lambda: ops.Resize(size=[4, 5], interp_type=types.INTERP_NN, dtype=types.FLOAT), applied)
    add("ops.noise.Gaussian", lambda: ops.noise.Gaussian(stddev=9, seed=3, name="noise"), applied)
    add("ops.Compose", lambda: ops.Compose([ops.Flip(), ops.Cast(dtype=types.INT32)]), applied)
    add("ops.readers.File", lambda: ops.readers.File(file_root="photos"), in_graph(lambda reader, x: reader()[1]))
    add("ops.ExternalSource", lambda: ops.ExternalSource(two_pictures), in_graph(lambda source, x: source()))
    add("TorchPythonFunction", lambda: pytorch.TorchPythonFunction(function=torch.flipud), applied)

    def own():
        return core.augmentation(brighten, mag_range=(0.5, 2), mag_to_param=augmentations.shift_enhance_range)

    add("an augmentation", own, in_graph(lambda change, x: change(x, magnitude_bin=2, num_magnitude_bins=5)))
    add("Policy", lambda: core.Policy("own", 5, [[(own(), 0.5, 1)]]), in_graph(auto_augment.apply_auto_augment))


class OwnFolder(datasets.ImageFolder):
    """It pickles itself in the common way, without its base."""

    def __getstate__(self):
        return dict(self.__dict__)

    def __setstate__(self, state):
        self.__dict__.update(state)


def cropping():
    return v2.Compose([v2.RandomCrop(8), v2.ToImage()])


def add_datasets():
    def items(dataset):
        return len(dataset), [dataset[index] for index in (0, len(dataset) - 1)], getattr(dataset, "targets", None)

    def coco(**options):
        return datasets.CocoDetection("photos", "coco.json", **options)

    for name, make in {
        "ImageFolder": lambda: datasets.ImageFolder("photos", cropping(), float),
        "ImageFolder without transforms": lambda: datasets.ImageFolder(Path("photos")),
        "a subclass of ImageFolder": lambda: OwnFolder("photos", cropping()),
        "DatasetFolder": lambda: datasets.DatasetFolder("photos", str.upper, (".png",)),
        "CocoDetection": lambda: coco(transform=cropping()),
        "CocoCaptions": lambda: datasets.CocoCaptions("photos", "coco.json"),
        "wrapped COCO": lambda: datasets.wrap_dataset_for_transforms_v2(coco(transforms=cropping()), "all"),
        "VideoFolder": lambda: datasets.VideoFolder("videos", v2.RandomCrop(8), sequence_length=2, stride=2),
        "VideoFolder of all clips": lambda: datasets.VideoFolder("videos", sequence_length=3, sampling="all", step=2),
    }.items():
        add(name, make, items, also_used=True)
    add("VisionDataset", lambda: datasets.VisionDataset("photos", transform=abs), lambda d: d.transforms(-1, -2))

    def loader(root="photos", **options):
        return stoker.DataLoader(datasets.ImageFolder(root, cropping()), 2, True, **options)

    def restored():
        next(iter(first := loader()))
        (second := loader()).load_state_dict(first.state_dict())
        return second

    def epoch(loader):
        with warnings.catch_warnings(action="ignore"):
            return list(loader), loader.skipped, loader.stats().samples

    add("DataLoader", lambda: loader(image_cache_bytes=2**20, scaled_decoding=True), epoch, also_used=True, timed=True)
    add("DataLoader that skips", lambda: loader("broken", on_error="skip"), epoch, also_used=True, timed=True)
    add("DataLoader with a loaded state", restored, epoch)


def raised(action):
    def make():
        try:
            action()
        except Exception as error:
            return error
        raise AssertionError("nothing was raised")

    return make


def add_errors():
    def shown(error):
        kinds = [
            kind.__name__ for kind in (stoker.DataError, OSError, ValueError, TypeError) if isinstance(error, kind)
        ]
        return kinds, str(error)

    def unfit():
        dataset = datasets.wrap_dataset_for_transforms_v2(datasets.CocoDetection("photos", "coco.json"))
        del dataset.coco.anns[0]["bbox"]
        dataset[0]

    def unfed():
        stoker.pipeline_def(lambda: fn.external_source(name="x"), batch_size=1, num_threads=1)().run()

    add("DataError", lambda: stoker.DataError("a.jpg", "it is empty"), shown)
    add("an unreadable image", raised(lambda: datasets.ImageFolder("broken")[0]), shown)
    add("an unfit sample", raised(unfit), shown)
    add("a source that was not fed", raised(unfed), lambda error: (isinstance(error, RuntimeError), str(error)[:40]))


for add_some in (add_transforms, add_values, add_operators, add_datasets, add_errors):
    add_some()


def seeded(function, *arguments):
    with torch.random.fork_rng([]):
        torch.manual_seed(7)
        return function(*arguments)
