import collections
import os
import zlib

import pytest

from stoker import _native
from tests.support import images, interrupts
from tests.support.paths import SHARED
from tests.support.seek_index import make_group, use_index

# JAX reads it once, in whichever test comes first.
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
# torch and Ray look up names, such as their peers'. Only the hosts file may answer, never a name server.
os.environ["RES_OPTIONS"] = "attempts:0"
# Ray reads it when any test first imports it. Without it, Ray seeks its own address by a route to the internet.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
# These libraries would ask their servers for news.
os.environ.update(HF_HUB_OFFLINE="1", LIGHTLY_DID_VERSION_CHECK="True", NO_ALBUMENTATIONS_UPDATE="1")
# gcsfs reads it when any test first imports it. With it on, it would ask Google for each bucket's kind.
os.environ["GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT"] = "false"
# Tests count the seek index's hits, so neither they nor their programs may find the entries of other processes.
os.environ["STOKER_SEEK_INDEX_GROUP"] = make_group()
use_index(os.environ.get("STOKER_SEEK_INDEX_MIB", ""))


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, help="run at most this many of each test's parameter sets, always the same")
    parser.addoption("--no-fork", action="store_true", help="skip the rest of a test when it tries to fork")
    parser.addoption("--points", type=int, help="interrupt each call at up to this many points, instead of a few")
    parser.addoption("--seeds", type=int, default=6, help="how many random runs the model test makes of each kind")


def pytest_configure(config):
    interrupts.requested_points = config.getoption("points")
    if config.getoption("no_fork"):
        os.fork = lambda: pytest.skip("it forks")


def pytest_collection_modifyitems(config, items):
    if most := config.getoption("cases"):
        cases = collections.defaultdict(list)
        for item in sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode())):
            cases[item.nodeid.partition("[")[0]].append(item)
        left_out = {item for group in cases.values() for item in group[most:]}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def shared():
    """An optional folder of real files beside the repository."""
    if not SHARED.is_dir():
        pytest.skip(f"no real sample files at {SHARED}")
    return SHARED


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request):
    """Runs the test once on each instruction set that this processor has."""
    before = _native.instruction_set()
    _native.select_instruction_set(request.param)
    yield request.param
    _native.select_instruction_set(before)


@pytest.fixture
def own_index():
    use_index()
    yield
    use_index(64)


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    """Twelve JPEGs of several sizes and kinds, in three classes. Tests must not change it."""
    root = tmp_path_factory.mktemp("photos")
    for number in range(12):
        pixels = images.picture(40 + 13 * number, 170 - 9 * number, seed=number)
        content = images.jpeg(pixels, ["420", "444", "422"][number % 3], progressive=number == 5)
        if number in (4, 7):
            content = images.encode(pixels, orientation=number - 1)
        path = root / f"class{number // 4}" / f"{number:02}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return root


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """Keeps the tests' frame indexes out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STOKER_CACHE_DIR", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder
