import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image

from stoker.cli import main
from stoker.cli._bench import command, usage
from stoker.cli._bench.plan import Timings, Trial
from stoker.cli._bench.report import format_table, make_report
from stoker.cli._bench.trial import measure

SHORT = ["--batch-size", "2", "--threads", "1", "--seconds", "0.01", "--rounds", "1"]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("photos")
    for number in range(3):
        Image.new("RGB", (60, 50), (80 * number, 100, 30)).save(f"photos/{number}.jpg")


@pytest.fixture
def bench(capsys):
    def call(*arguments):
        try:
            status = main(["bench", "photos", *SHORT, *arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def fake_peer(tmp_path, monkeypatch):
    def install(name, code):
        (tmp_path / "peers").mkdir(exist_ok=True)
        (tmp_path / "peers" / f"{name}.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path / "peers")

    return install


@pytest.mark.slow
def test_every_library_is_measured_on_the_good_files(bench):
    Path("photos/broken.jpg").write_bytes(b"not an image")
    status, out, err = bench("--workloads", "two-views")
    document = json.loads(Path("bench.json").read_text())
    assert (status, document["version"], document["not_measured"], document["settings"]["files"]) == (0, 1, [], 3)
    libraries = [row["library"] for row in document["results"]]
    assert libraries == ["stoker", "stoker-loader", "dali", "torchvision", "albumentations"]
    assert all(row["memory_bytes"] > 2**20 and row["batches"] >= 4 for row in document["results"])
    assert "Skipped photos/broken.jpg: " in err and "--libraries stoker-albumentations," in err
    assert out.count("| two-views |") == 5
    with Image.open("bench.png", formats=["PNG"]) as chart:
        assert len(chart.getcolors(2**16)) > 4


@pytest.mark.parametrize("workload", ["train", "validate", pytest.param("two-views", marks=pytest.mark.slow)])
def test_the_albumentations_front_end_runs_its_workloads(workload, tmp_path):
    timings = measure(Trial("stoker-albumentations", workload, str(tmp_path), 2, 1, 0.01))
    assert timings.first_epoch_images == 4 and len(timings.batches) >= 4


@pytest.mark.slow
def test_peers_that_are_missing_or_fail_are_reported(bench, fake_peer):
    fake_peer("nvidia", "")
    fake_peer("torchvision", "raise OSError('a library is broken')")
    fake_peer("albumentations", "import os; os.kill(os.getpid(), 9)")
    status, out, _ = bench("--workloads", "train", "--libraries", "stoker,dali,torchvision,albumentations")
    assert status == 0
    assert "| train    | stoker Pipeline |" in out
    assert "DALI was not measured: nvidia.dali is not installed" in out
    assert "torchvision was not measured on train: OSError: a library is broken" in out
    assert "Albumentations was not measured on train: its process ended (Killed" in out


@pytest.mark.slow
def test_a_peer_that_hangs_is_given_up(bench, fake_peer, monkeypatch):
    fake_peer("torchvision", "import time; time.sleep(600)")
    monkeypatch.setattr(command, "_TIMEOUT", 0)
    monkeypatch.setattr(command, "_TIMEOUT_PER_IMAGE", 0.01)
    status, out, err = bench("--workloads", "train", "--libraries", "torchvision")
    assert (status, "did not finish" in out, "nothing could be measured" in err) == (1, True, True)


@pytest.mark.slow
def test_ctrl_c_ends_the_trial_and_leaves_nothing(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    arguments = [sys.executable, "-m", "stoker", "bench", "photos", *SHORT, "--seconds", "600"]
    with subprocess.Popen(
        arguments,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch)},
        # A shell starts its background jobs with the signal ignored, and that is inherited.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (children := psutil.Process(process.pid).children()):
            assert process.poll() is None
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, children[0].is_running(), os.listdir(scratch)) == (130, False, [])


@pytest.mark.slow
def test_usage_counts_child_processes():
    code = "import time\nheld = b'x' * 2**27\nwhile time.process_time() < 0.5: pass\nprint(flush=True); input()"
    cpu, memory = usage.read_cpu_seconds(), usage.read_memory_bytes()
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        gained = usage.read_cpu_seconds() - cpu, usage.read_memory_bytes() - memory
        child.communicate(b"\n")
    assert gained[0] > 0.4
    assert gained[1] > 2**26


def test_the_figures_follow_from_the_timings():
    ours, theirs = (Trial(runner, "train", "", 10, 1, 1.0) for runner in ("stoker", "dali"))
    results = {
        ours: [Timings("1", 0.25, 0.5, 20, [0.1, 0.3], 0.8, 2**20), Timings("1", 0.75, 1.5, 20, [0.1, 0.3], 0, 2**21)],
        theirs: [Timings("2", 1.0, 4.0, 20, [0.1], None, None)],
    }
    lines = list(format_table(make_report({"files": 20, "bytes": 2000, "threads": 1, "batch_size": 10}, results, {})))
    figures = [[cell.strip() for cell in line.split("|")[3:-1]] for line in lines[2:4]]
    assert figures[0] == ["50", "0.50", "20", "200.0", "100.0", "300.0", "0.50", "20.00", "2"]
    assert figures[1] == ["100", "1.00", "5", "100.0", "0.0", "100.0", "1.00", "-", "-"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--workloads", "train,trian"], "there is no 'trian'"),
        (["--seconds", "nan"], "must be a number above 0"),
        (["--json", "bench.txt"], "--json must name a .json file"),
        (["--chart", "nowhere/bench.png"], "there is no folder nowhere"),
        (["--workloads", "pixel-chain", "--libraries", "torchvision"], "there is no pixel-chain for torchvision"),
    ],
)
def test_wrong_arguments_are_named(bench, arguments, complaint):
    status, _, err = bench(*arguments)
    assert status in (1, 2)
    assert complaint in err


def test_a_folder_of_bad_files_is_refused(bench):
    for path in Path("photos").iterdir():
        path.write_bytes(b"")
    status, _, err = bench()
    assert (status, "no file can be decoded. For example, photos/0.jpg" in err) == (1, True)
