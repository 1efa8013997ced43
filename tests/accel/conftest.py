import pytest

from stoker import accel
from tests.support import images


@pytest.fixture(autouse=True)
def uninstall_afterwards():
    yield
    accel.uninstall()


@pytest.fixture(scope="session")
def large_jpegs(tmp_path_factory):
    """Eight in two classes, of a size at which stoker's decoder takes over from OpenCV's and torchvision's."""
    root = tmp_path_factory.mktemp("large")
    for number in range(8):
        (root / str(number % 2)).mkdir(exist_ok=True)
        pixels = images.picture(330 + 7 * number, 400 - 9 * number, seed=number)
        (root / str(number % 2) / f"{number}.jpg").write_bytes(images.jpeg(pixels, quality=95))
    return root
