"""Installed code that was not written for stoker, with and without stoker.accel."""

import io
import random
import sys
import tarfile

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from tests.accel.support import reporting
from tests.support import images
from tests.support.parity import require

pytestmark = pytest.mark.slow
LEVEL = 1 / 255 / 0.224 + 1e-5  # one grey level, after ImageNet's normalization


@pytest.fixture(autouse=True)
def one_thread():
    """More only spin, on models this small."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def run_both(program, verify=True):
    """Its results without stoker and with it, and the report."""

    def run():
        torch.manual_seed(0), random.seed(0), np.random.seed(0)
        return program()

    theirs = run()
    with reporting(verify) as report:
        ours = run()
    assert "differed" not in report.text or "of which none differed" in report.text
    return theirs, ours, report


def join(batches):
    return [torch.cat(field) for field in zip(*batches, strict=True)]


def assert_close(ours, theirs, levels=1):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert (ours - theirs).abs().max() <= levels * LEVEL


def assert_alike(ours, theirs):
    """Random views have the same brightness, contrast and sharpness, within five standard errors."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert len(ours.flatten(1).unique(dim=0)) == len(ours)
    first, second = (
        torch.stack([x.mean((1, 2, 3)), x.std((1, 2, 3)), x.diff().abs().mean((1, 2, 3))]) for x in (ours, theirs)
    )
    assert ((first.mean(1) - second.mean(1)).abs() < 5 * ((first.var(1) + second.var(1)) / len(ours)).sqrt()).all()


def make_timm_loader(root, **options):
    from timm.data import ImageDataset, create_loader

    return create_loader(ImageDataset(str(root)), 32, 4, num_workers=1, device=torch.device("cpu"), **options)


@pytest.mark.parametrize("options", [{"use_prefetcher": False}, {"use_multi_epochs_loader": True}])
def test_timm_for_evaluation(large_jpegs, options):
    theirs, ours, report = run_both(lambda: join(make_timm_loader(large_jpegs, **options)))
    assert_close(ours[0], theirs[0])
    assert ours[1].tolist() == theirs[1].tolist()
    assert report.count("Fused", "^Resize, CenterCrop, Maybe") >= 8  # one of these loaders prefetches the next epoch
    assert report.count("Fell back", "over ImageDataset: the data set's own code") == 2


@pytest.mark.parametrize("use_prefetcher", [False, True])
def test_timm_for_training(large_jpegs, use_prefetcher):
    def program():
        options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "interpolation": "random"}
        loader = make_timm_loader(large_jpegs, is_training=True, use_prefetcher=use_prefetcher, **options)
        return join(batch for _ in range(8) for batch in loader)

    theirs, ours, report = run_both(program)
    assert_alike(ours[0], theirs[0])
    assert ours[1][:8].tolist() == theirs[1][:8].tolist() and ours[1].sum() == 32
    assert report.count("Fused", "^Maybe(PIL)?ToTensor") == 64


@pytest.mark.parametrize("name", ["SimCLRTransform", "DINOTransform"])
def test_lightly(large_jpegs, name):
    sizes = {"global_crop_size": 32, "local_crop_size": 16, "n_local_views": 2}
    options = {"input_size": 32} if name == "SimCLRTransform" else sizes

    def program():
        transform = getattr(require("lightly.transforms"), name)(**options)
        loader = DataLoader(require("lightly.data").LightlyDataset(str(large_jpegs), transform), 8)
        return join([*views, labels] for _ in range(6) for views, labels, _ in loader)

    (*theirs, their_labels), (*ours, our_labels), report = run_both(program)
    for views in zip(ours, theirs, strict=True):
        assert_alike(*views)
    assert our_labels.tolist() == their_labels.tolist()
    assert report.count("Fused", "^RandomResizedCrop") == 48 * len(ours)


@pytest.mark.parametrize("name", ["ViTImageProcessor", "ViTImageProcessorPil"])
def test_hugging_face_datasets_with_an_image_processor(large_jpegs, name):
    hub, paths = require("datasets"), sorted(map(str, large_jpegs.glob("*/*")))
    processor = getattr(require("transformers"), name)(size={"height": 32, "width": 32})

    def prepare(rows):
        return {"pixels": processor(rows["image"], return_tensors="pt")["pixel_values"], "label": rows["label"]}

    def program():
        table = hub.Dataset.from_dict({"image": paths, "label": range(8)}).cast_column("image", hub.Image())
        loader = DataLoader(table.with_transform(prepare), 4, True, num_workers=1)
        return join((batch["pixels"], batch["label"]) for batch in loader)

    theirs, ours, report = run_both(program)
    assert_close(ours[0], theirs[0])
    assert ours[1].tolist() == theirs[1].tolist()
    assert report.count("Fused", "^decoding") == 8


def test_webdataset(large_jpegs, tmp_path):
    wds = require("webdataset")
    for shard in range(2):
        with tarfile.open(tmp_path / f"{shard}.tar", "w") as archive:
            for path in sorted(large_jpegs.glob(f"{shard}/*")):
                for ending, content in (("jpg", path.read_bytes()), ("cls", path.stem.encode())):
                    member = tarfile.TarInfo(f"{path.stem}.{ending}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))

    def program():
        transform = transforms.Compose([transforms.Resize(40), transforms.CenterCrop(32), transforms.ToTensor()])
        shards = wds.WebDataset(f"{tmp_path}/{{0..1}}.tar", shardshuffle=False)
        stream = shards.decode("pil").to_tuple("jpg", "cls").map_tuple(transform, int).batched(2)
        return join(wds.WebLoader(stream, batch_size=None, num_workers=2))

    theirs, ours, report = run_both(program)
    assert_close(ours[0], theirs[0], 0.224)
    assert ours[1].tolist() == theirs[1].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert report.count("Fused", "^Resize, CenterCrop, ToTensor") == 8


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Four classes: stripes that run across or down, and are reddish or bluish, under noise. Labels need both."""
    root, rng = tmp_path_factory.mktemp("stripes"), np.random.default_rng(0)
    for number in range(256):
        label, waves = number % 4, np.sin(np.arange(80) * rng.uniform(0.3, 0.5) + rng.uniform(0, 7))
        pattern = np.tile(waves, (80, 1)) if label % 2 else np.tile(waves, (80, 1)).T
        colour = rng.uniform(0.8, 1.2, 3) * ((50, 30, 15) if label // 2 else (15, 30, 50))
        pixels = (128 + pattern[..., None] * colour + rng.normal(0, 20, (80, 80, 3))).clip(0, 255).astype(np.uint8)
        folder = root / ("train" if number < 160 else "test") / str(label)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(images.encode(pixels, quality=98))
    return root


def make_loaders(root, workers=0):
    finish = [transforms.ToTensor(), transforms.Normalize(0.5, 0.15)]
    train = [transforms.RandomResizedCrop(24, (0.5, 1)), transforms.RandomHorizontalFlip(), *finish]
    test = [transforms.Resize(28), transforms.CenterCrop(24), *finish]
    return [
        DataLoader(
            datasets.ImageFolder(root / name, transforms.Compose(steps)), 16, name == "train", num_workers=workers
        )
        for name, steps in (("train", train), ("test", test))
    ]


def make_model():
    nn = torch.nn
    return nn.Sequential(nn.Conv2d(3, 16, 5, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 4))


def measure_accuracy(model, loader):
    return float(torch.cat([model(inputs).argmax(1) == labels for inputs, labels in loader]).float().mean())


def train_plainly(root):
    train, test = make_loaders(root)
    optimizer = torch.optim.Adam((model := make_model()).parameters(), 0.02)
    for _ in range(3):
        for inputs, labels in train:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
    return measure_accuracy(model, test)


def train_with_accelerate(root):
    accelerator, model = require("accelerate").Accelerator(cpu=True), make_model()
    model, optimizer, train, test = accelerator.prepare(
        model, torch.optim.Adam(model.parameters(), 0.02), *make_loaders(root)
    )
    try:
        for _ in range(3):
            for inputs, labels in train:
                optimizer.zero_grad()
                accelerator.backward(torch.nn.functional.cross_entropy(model(inputs), labels))
                optimizer.step()
        return measure_accuracy(model, test)
    finally:
        for state in ("AcceleratorState", "GradientState", "PartialState"):
            getattr(sys.modules["accelerate.state"], state)._reset_state()


def train_with_lightning(root):
    lightning = require("lightning")

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = make_model()

        def training_step(self, batch):
            return torch.nn.functional.cross_entropy(self.model(batch[0]), batch[1])

        def predict_step(self, batch):
            return self.model(batch[0]).argmax(1) == batch[1]

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.02)

    train, test = make_loaders(root, workers=1)
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=3, barebones=True, default_root_dir=root)
    trainer.fit(model := Classifier(), train)
    return float(torch.cat(trainer.predict(model, test)).float().mean())


@pytest.mark.parametrize("train", [train_plainly, train_with_accelerate, train_with_lightning])
def test_a_model_learns_as_well(stripes, train):
    theirs, ours, report = run_both(lambda: train(stripes), verify=False)
    print(f"accuracy {theirs:.3f} without, {ours:.3f} with")
    assert theirs > 0.9 and ours > theirs - 0.05
    assert report.count("Fused", "DataLoader over ImageFolder") == 36
