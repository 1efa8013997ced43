import os
import pickle
import random
import shutil
import warnings

import numpy as np
import pytest

import stoker
from stoker import DataError, fn, pipeline_def
from tests.support.images import as_array, bad_files, encode, jpeg, jpeg_files, other_files, picture, png

BAD = bad_files()


def flat_image(number):
    return jpeg(np.full((24, 32, 3), 10 * number, np.uint8))


@pytest.fixture
def files(tmp_path):
    """Eight images whose grey level is ten times their label."""
    paths = [tmp_path / f"{number}.jpg" for number in range(8)]
    for number, path in enumerate(paths):
        path.write_bytes(flat_image(number))
    return paths


@pipeline_def(batch_size=4, seed=1, num_threads=2)
def cropping(paths, resized=True):
    encoded, labels = fn.readers.file(files=paths)
    images = fn.decoders.image_random_crop(encoded)
    return fn.resize(images, size=4) if resized else images, labels


def labels_of(outputs):
    images, labels = outputs
    numbers = labels.as_array().ravel().tolist()
    assert [round(images.at(row).mean() / 10) for row in range(len(images))] == numbers
    return numbers


def make_folder(path):
    path.unlink()
    path.mkdir()


def make_pipe(path):
    path.unlink()
    os.mkfifo(path)


def make_loop(path):
    path.unlink()
    path.symlink_to(path)


DAMAGES = {name: lambda path, content=content: path.write_bytes(content) for name, content in BAD.items()} | {
    "vanished": os.unlink,
    "folder": make_folder,
    "pipe": make_pipe,
    "link loop": make_loop,
}


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("damage", DAMAGES)
def test_an_error_names_the_file_and_the_next_batch_follows(files, damage, optimize, capfd):
    pipe = cropping(files, optimize=optimize)
    pipe.build()
    DAMAGES[damage](files[2])
    for _ in range(2):
        with pytest.raises(DataError) as caught:
            pipe.run()
        assert caught.value.source == str(files[2])
        assert str(caught.value) == f"{files[2]}: {caught.value.cause}"
        assert "internal" not in caught.value.cause
        assert labels_of(pipe.run()) == [4, 5, 6, 7]
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every file")
def test_a_file_without_permission(files):
    files[0].chmod(0)
    with pytest.raises(DataError, match="Permission denied"):
        cropping(files).run()


def test_all_bad_files_of_a_batch_are_named(files):
    for path in files[1:3]:
        path.write_bytes(b"")
    with pytest.raises(DataError, match=r"1\.jpg: .*empty(.|\n)*same batch: .*2\.jpg"):
        cropping(files).run()


def test_the_error_survives_pickling():
    error = pickle.loads(pickle.dumps(DataError("a.jpg", "it is empty")))
    assert (error.source, error.cause, str(error)) == ("a.jpg", "it is empty", "a.jpg: it is empty")


@pytest.mark.parametrize("resized", [True, False])
@pytest.mark.parametrize("damage", DAMAGES)
def test_skipping_keeps_batches_full_and_labels_aligned(files, damage, resized):
    pipe = cropping(files, resized, on_error="skip")
    pipe.build()
    DAMAGES[damage](files[2])
    with pytest.warns(UserWarning, match=r"Skipped .*2\.jpg") as caught:
        numbers = [number for _ in range(6) for number in labels_of(pipe.run())]
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert pipe.skipped == [str(files[2])]
    assert 2 not in numbers
    assert [number for slot, number in enumerate(numbers) if slot % 8 != 2] == [0, 1, 3, 4, 5, 6, 7] * 3


@pytest.mark.filterwarnings("ignore:Skipped")
def test_substitutes_depend_on_the_seed_alone(files):
    for path in files[:6]:
        path.write_bytes(b"")

    def numbers(batches=8, **options):
        pipe = cropping(files, on_error="skip", **options)
        return [number for _ in range(batches) for number in labels_of(pipe.run())]

    expected = numbers()
    assert set(expected) == {6, 7}
    for options in ({"num_threads": 5}, {"optimize": False}, {"exec_pipelined": False}, {"debug": True}):
        assert numbers(**options) == expected
    assert numbers(batches=16, batch_size=2) == expected
    assert numbers(seed=2) != expected


def test_skipping_stops_when_nearly_everything_fails(files):
    for path in files:
        path.write_bytes(b"not an image")
    with pytest.raises(DataError, match="nearly every sample is bad"):
        cropping(files, on_error="skip").run()


@pytest.mark.filterwarnings("ignore:Skipped")
def test_skipping_keeps_two_readers_aligned_and_blames_the_right_one(files, tmp_path):
    masks = [shutil.copy(path, tmp_path / f"mask{path.name}") for path in files]
    masks[5].write_bytes(b"")

    @pipeline_def(batch_size=8, seed=1, on_error="skip")
    def pairs():
        (first, labels), (second, _) = fn.readers.file(files=files), fn.readers.file(files=masks)
        return fn.decoders.image(first), fn.decoders.image(second), labels

    images, others, labels = (pipe := pairs()).run()
    assert labels_of((images, labels)) == labels_of((others, labels))
    assert pipe.skipped == [str(masks[5])]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_an_image_that_is_too_small_for_its_crop_is_a_bad_sample(files):
    files[1].write_bytes(jpeg(picture(5, 5)))
    define = pipeline_def(lambda: fn.crop(fn.decoders.image(fn.readers.file(files=files)[0]), crop=[20, 20]))
    with pytest.raises(DataError, match=r"1\.jpg: crop: .*test_bad_input\.py:\d+"):
        define(batch_size=4).run()
    assert define(batch_size=4, on_error="skip").run()[0].as_array().shape == (4, 20, 20, 3)


def test_a_wrong_argument_is_not_blamed_on_a_file(files):
    @pipeline_def(batch_size=4, on_error="skip")
    def blurring():
        images = fn.decoders.image(fn.readers.file(files=files)[0])
        return fn.gaussian_blur(images, sigma=fn.random.uniform(range=[-2, -1]))

    with pytest.raises(ValueError, match="gaussian_blur: sigma"):
        (pipe := blurring()).run()
    assert pipe.skipped == []


def claiming_to_be_huge():
    content = bytearray(jpeg(picture()))
    frame = content.index(b"\xff\xc0")
    content[frame + 5 : frame + 9] = (60000).to_bytes(2) * 2
    return bytes(content), png(picture(), claimed_size=(60000, 60000))


@pytest.mark.parametrize("content", claiming_to_be_huge(), ids=["jpeg", "png"])
def test_a_huge_image_is_refused_from_its_header(files, content):
    files[0].write_bytes(content)
    with pytest.raises(DataError, match=r"60000 x 60000 is more than max_pixels=268435456"):
        cropping(files, False).run()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_max_pixels_is_exact(files, kind):
    files[0].write_bytes(encode(picture(40, 50), kind))
    cropping(files, max_pixels=2000).run()
    with pytest.raises(DataError, match="max_pixels=1999"):
        cropping(files, max_pixels=1999).run()


def test_damaged_files_give_the_same_outcome_for_every_window():
    rng = random.Random(0)
    originals = [*jpeg_files(48, 64).values()] * 3 + [other_files()[name] for name in sorted(other_files())]
    originals = [content for content in originals if content[:2] not in (b"II", b"MM")]  # libtiff prints complaints

    @pipeline_def(batch_size=1, seed=1, exec_pipelined=False, max_pixels=10**6)
    def decoding():
        return fn.decoders.image_random_crop(fn.external_source(name="file"), random_area=[0.01, 0.3])

    def outcome(pipe, content):
        try:
            return pipe.run(file=[as_array(content)])[0].at(0).tobytes()
        except DataError as error:
            assert "internal" not in error.cause
            return None

    windowed, whole, refused = decoding(), decoding(optimize=False), 0
    for _ in range(600):
        content = bytearray(rng.choice(originals))
        at = rng.randrange(len(content))
        content[at : at + rng.choice([1, 2, 30, 10**6])] = rng.randbytes(rng.choice([0, 1, 2, 30]))
        with warnings.catch_warnings(action="ignore"):
            first, second = outcome(windowed, bytes(content)), outcome(whole, bytes(content))
        assert first == second
        refused += first is None
    assert 100 < refused < 590


def test_an_absurd_size_names_its_operator():
    define = pipeline_def(lambda: fn.random.uniform(shape=[2**40]))
    with pytest.raises(MemoryError, match=r"random\.uniform: there is not enough memory"):
        define(batch_size=64).run()


def test_wrong_error_policy():
    with pytest.raises(ValueError, match="on_error must be one of 'raise', 'skip', but on_error='ignore'"):
        stoker.Pipeline(1, on_error="ignore")
