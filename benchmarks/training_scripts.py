"""Input pipelines in the styles that training scripts use. `lib` holds torchvision's modules, or stoker's."""

import io
import json
import random
import tarfile
from functools import partial

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from torch.utils.data import ConcatDataset, Dataset, default_collate

STATISTICS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
REPEATS = 4  # an epoch should outlast its start


class Samples(Dataset):
    """A data set of the user's own, which calls `load` on an item."""

    def __init__(self, items, load):
        self.items, self.load = list(items), load

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.load(self.items[index]), index % 10


def list_photos(folder):
    return sorted(path for path in folder.glob("*/*") if path.is_file())


def open_rgb(path):
    return Image.open(path).convert("RGB")


def finish(T):
    return [T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(*STATISTICS)]


def imagenet_transform(T):
    return T.Compose([T.RandomResizedCrop(224), *finish(T)])


def write_data(photos, folder):
    """Makes the other kinds of data set from the photos."""
    paths, rng = list_photos(photos), np.random.default_rng(0)
    np.save(folder / "small.npy", np.resize([open_rgb(path).resize((32, 32)) for path in paths], (8192, 32, 32, 3)))
    for number in range(8):
        large = Image.new("RGB", (4000, 3000))
        for cell in range(64):
            tile = open_rgb(paths[(29 * number + cell) % len(paths)]).resize((500, 375))
            large.paste(tile, (cell % 8 * 500, cell // 8 * 375))
        large.save(folder / f"large{number}.jpg", quality=90)
    for number in range(4):
        with tarfile.open(folder / f"shard{number}.tar", "w") as archive:
            for path in paths[number::4]:
                member = tarfile.TarInfo(f"{path.parent.name}-{path.stem}.jpg")
                member.size = path.stat().st_size
                archive.addfile(member, io.BytesIO(path.read_bytes()))
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "object"}]}
    for number, path in enumerate(paths[:128]):
        open_rgb(path).resize((640, 480)).save(folder / f"scene{number}.jpg", quality=95)
        coco["images"].append({"id": number, "file_name": f"scene{number}.jpg", "width": 640, "height": 480})
        mask = Image.new("L", (640, 480))
        for label, (x, y, width, height) in enumerate(rng.integers(30, 220, (7, 4)).tolist(), 1):
            ImageDraw.Draw(mask).ellipse((x, y, x + width, y + height), label)
            box = {"bbox": [x, y, width + 0.5, height + 0.5], "image_id": number, "category_id": 1}
            coco["annotations"].append({"id": len(coco["annotations"]), **box})
        mask.save(folder / f"scene{number}.png")
    (folder / "coco.json").write_text(json.dumps(coco))


def own_dataset(lib, photos, data):
    """Your own `Dataset`, with `Image.open` and a random crop"""
    transform = imagenet_transform(lib.T)
    return Samples(list_photos(photos) * REPEATS, lambda path: transform(open_rgb(path))), {}


def whole_images(lib, photos, data):
    """The same with a resize, a rotation and colour jitter"""
    T = lib.T
    transform = T.Compose([T.Resize((224, 224)), T.RandomRotation(15), T.ColorJitter(0.2, 0.2, 0.2), *finish(T)])
    return Samples(list_photos(photos) * REPEATS, lambda path: transform(open_rgb(path))), {}


def large_photos(lib, photos, data):
    """The first, on photos of 12 megapixels"""
    transform = imagenet_transform(lib.T)
    return Samples(sorted(data.glob("large*")) * 8, lambda path: transform(open_rgb(path))), {"batch_size": 4}


def tensors(lib, photos, data):
    """`io.decode_image`, and v2 transforms on tensors"""
    v2 = lib.v2
    steps = v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, scale=True)
    transform = v2.Compose([*steps, v2.Normalize(*STATISTICS)])
    paths = list(map(str, list_photos(photos))) * REPEATS
    return Samples(paths, lambda path: transform(lib.io.decode_image(path, "RGB"))), {}


def image_folder(lib, photos, data):
    """`ImageFolder` with a `Compose`"""
    return ConcatDataset([lib.datasets.ImageFolder(photos, imagenet_transform(lib.T))] * REPEATS), {}


def mixup(lib, photos, data):
    """`ImageFolder` with a wrapped transform, and MixUp in `collate_fn`"""
    transform, mix = imagenet_transform(lib.T), lib.v2.MixUp(num_classes=1000)
    folder = lib.datasets.ImageFolder(photos, lambda image: transform(image))
    return ConcatDataset([folder] * REPEATS), {"collate_fn": lambda samples: mix(*default_collate(samples))}


def two_views(lib, photos, data):
    """Two self-supervised views, with Pillow's blur in a function"""
    T = lib.T

    def blur_and_solarize(image):
        if random.random() < 0.5:
            image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0)))
        return ImageOps.solarize(image) if random.random() < 0.1 else image

    crop = T.RandomResizedCrop(224, (0.2, 1.0), interpolation=T.InterpolationMode.BICUBIC)
    colors = T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8), T.RandomGrayscale(0.2)
    view = T.Compose([crop, *colors, blur_and_solarize, *finish(T)])
    return ConcatDataset([lib.datasets.ImageFolder(photos, lambda image: (view(image), view(image)))] * 2), {}


def timm(lib, photos, data):
    """timm's own transforms, with RandAugment"""
    from timm.data import create_transform

    transform = create_transform(224, True, auto_augment="rand-m9-mstd0.5-inc1", interpolation="bicubic", re_prob=0.25)
    return ConcatDataset([lib.datasets.ImageFolder(photos, transform)] * REPEATS), {}


def tar_shards(lib, photos, data):
    """`webdataset` shards"""
    import webdataset

    shards = webdataset.WebDataset(sorted(map(str, data.glob("shard*"))) * REPEATS, shardshuffle=False)
    transform = imagenet_transform(lib.T)
    return shards.decode("pil").map(lambda sample: (transform(sample["jpg"]), 0)), {"shuffle": False}


def segmentation(lib, photos, data):
    """Images and PNG masks, moved together by functionals"""
    F = lib.F

    def load(path):
        top, left, angle = random.randint(0, 64), random.randint(0, 64), random.uniform(-10, 10)
        image = F.resize(open_rgb(path), [320, 320])
        mask = F.resize(Image.open(path.with_suffix(".png")), [320, 320], lib.T.InterpolationMode.NEAREST)
        image, mask = (F.rotate(F.crop(item, top, left, 256, 256), angle) for item in (image, mask))
        return F.normalize(F.to_tensor(image), *STATISTICS), torch.from_numpy(np.array(mask)).long()

    return Samples(sorted(data.glob("scene*.jpg")) * REPEATS, load), {"batch_size": 16}


def detection(lib, photos, data):
    """`CocoDetection` with SSD's augmentations"""
    v2 = lib.v2
    steps = [v2.ToImage(), v2.RandomPhotometricDistort(), v2.RandomZoomOut(), v2.RandomIoUCrop(), v2.Resize((512, 512))]
    transform = v2.Compose([*steps, v2.SanitizeBoundingBoxes(), v2.ToDtype(torch.float32, scale=True)])
    coco = lib.datasets.CocoDetection(data, data / "coco.json", transforms=transform)
    return lib.datasets.wrap_dataset_for_transforms_v2(coco), {"batch_size": 4, "collate_fn": list}


def cifar(lib, photos, data):
    """`CIFAR10`, padded and cropped"""

    class InMemory(lib.datasets.CIFAR10):
        def __init__(self, transform):
            self.data, self.transform, self.target_transform = np.load(data / "small.npy"), transform, None
            self.targets = [0] * len(self.data)

    return InMemory(lib.T.Compose([lib.T.RandomCrop(32, 4), *finish(lib.T)])), {"batch_size": 128}


def tiny_images(lib, photos, data):
    """Your own `Dataset` of 28x28 arrays, with only `ToTensor`"""
    to_tensor, digits = lib.T.ToTensor(), np.load(data / "small.npy")[:, 2:30, 2:30, 0].copy()
    return Samples(digits, lambda digit: to_tensor(Image.fromarray(digit))), {"batch_size": 128}


def read_with_opencv(path):
    import cv2

    cv2.setNumThreads(0)
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def albumentations_labels(lib, photos, data):
    """OpenCV and Albumentations, with a random crop, a warp and colour changes"""
    A = lib.import_albumentations()
    steps = [A.RandomResizedCrop((224, 224)), A.HorizontalFlip(), A.ShiftScaleRotate(), A.HueSaturationValue()]
    transform = A.Compose([*steps, A.RandomBrightnessContrast(), A.CoarseDropout(), A.Normalize(), A.ToTensorV2()])
    return Samples(list_photos(photos) * REPEATS, lambda path: transform(image=read_with_opencv(path))["image"]), {}


def albumentations_targets(lib, photos, data):
    """OpenCV and Albumentations, with a mask and boxes at 512x512"""
    A, notes = lib.import_albumentations(), json.loads((data / "coco.json").read_text())["annotations"]
    steps = [A.RandomResizedCrop((512, 512), (0.5, 1)), A.HorizontalFlip(), A.Affine(rotate=(-10, 10))]
    steps += [A.RandomBrightnessContrast(), A.Normalize(), A.ToTensorV2()]
    transform = A.Compose(steps, A.BboxParams("coco", ["labels"], clip=True))

    def load(number):
        image, mask = read_with_opencv(data / f"scene{number}.jpg"), np.array(Image.open(data / f"scene{number}.png"))
        boxes = [note["bbox"] for note in notes[7 * number : 7 * number + 7]]
        return transform(image=image, mask=mask, bboxes=boxes, labels=[1] * 7)

    return Samples([*range(len(notes) // 7)] * REPEATS, load), {"batch_size": 4, "collate_fn": list}


SCRIPTS = (
    *(own_dataset, whole_images, large_photos, tensors, image_folder, mixup, two_views, timm, tar_shards),
    *(segmentation, detection, cifar, tiny_images, albumentations_labels, albumentations_targets),
)


def make_loader(script, lib, photos, data, workers):
    dataset, options = script(lib, photos, data)
    loader = partial(lib.DataLoader, batch_size=32, shuffle=True, num_workers=workers, persistent_workers=workers > 0)
    return loader(dataset, **options)
