"""Videos that lose frames to damage, sound ones that look as if they had, and the machine's trouble."""

import errno
import functools
import io
import json
import os
import struct
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest

import stoker
from stoker._core import trouble
from stoker._core.errors import BadSampleError
from stoker._io.video import containers, index_cache, videos
from stoker._io.video.videos import Video
from tests.support.annotations import find_suspects
from tests.support.videos import QUIET, classic, decode_whole, moving_picture, read_epoch, write_video

COUNT = 24
CLUSTERS = {"cluster_time_limit": "500"}
FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}
KINDS = {
    "mkv": ("matroska", "libx264", CLUSTERS),
    "webm": ("webm", "libvpx-vp9", CLUSTERS),
    "mp4": ("mp4", "libx264", {}),
    "fragments": ("mp4", "libx264", FRAGMENTS),
    "mov": ("mov", "mpeg4", {}),
    "avi": ("avi", "mpeg4", {}),
    "ts": ("mpegts", "libx264", {}),
    "m2ts": ("mpegts", "libx264", {"mpegts_m2ts_mode": "1"}),
    "flv": ("flv", "libx264", {}),
}


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@functools.cache
def encode(kind, *, live=False, times=tuple(range(COUNT)), sound=False):
    """With `sound`, that lasts a second longer than the pictures would at an even rate."""
    format, codec, muxing = KINDS[kind]
    file = Pipe() if live else io.BytesIO()
    with av.open(file, "w", format=format, container_options=muxing) as container:
        stream = container.add_stream(codec, 10, options={"g": "6"} | QUIET.get(codec, {}))
        stream.width, stream.height, stream.codec_context.thread_count = 32, 32, 1
        if sound:
            track = container.add_stream("libopus" if kind == "webm" else "aac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 800 * (COUNT + 10)), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*track.encode(silence), *track.encode()])
        for picture, time in zip(moving_picture(COUNT, 32, 32), times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture))
            frame.pts, frame.time_base = time, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def index_of(content):
    return Video.in_memory(bytes(content), lambda: None).index


def zeroed(content, start, count):
    return content[:start] + bytes(len(content[start : start + count])) + content[start + count :]


@pytest.mark.parametrize("kind", KINDS)
def test_sound_videos_show_no_sign(kind):
    uneven = tuple(np.cumsum([1, 3, 1, 40] * (COUNT // 4)).tolist())
    forms = [{}, {"times": uneven, "sound": True}]
    forms += [{"live": True, "sound": True}] * (kind not in ("mp4", "mov"))
    for form in forms:
        index = index_of(encode(kind, **form))
        assert (len(index), index.damage) == (COUNT, "")


def test_what_hides_or_surrounds_frames_is_no_damage():
    edited = index_of(encode("mp4", times=tuple(range(-8, COUNT - 8))))
    assert (len(edited), edited.damage) == (COUNT - 8, "")
    for kind in ("mkv", "mp4", "avi", "flv"):
        assert not index_of(encode(kind) + bytes(99)).damage
    for kind in ("flv", "ts", "fragments"):
        assert not index_of(encode(kind) + b"hello, a trailer\n").damage
    joined = index_of(encode("ts") * 2)
    assert (len(joined), joined.damage) == (2 * COUNT, "")
    assert not index_of(encode("ts")[2000:]).damage  # a recording starts anywhere


def test_a_frame_that_is_listed_as_empty_is_no_damage():
    content = bytearray(encode("mov"))
    last = content.index(b"stsz") + 16 + 4 * (COUNT - 1)
    size, data = int.from_bytes(content[last : last + 4]), content.index(b"mdat") - 4
    content[last : last + 4] = bytes(4)
    assert "damaged table" in index_of(content).damage
    end = data + int.from_bytes(content[data : data + 4])
    content[data : data + 4] = (end - data - size).to_bytes(4)
    del content[end - size : end]
    assert (len(index_of(content)), index_of(content).damage) == (COUNT - 1, "")


def test_an_avi_without_padding_is_sound():
    whole = encode("avi", live=True)
    content = bytearray(whole)
    for position, size, _, _ in index_of(whole).packets[::-1].tolist():
        del content[position + size : position + size + size % 2]
    assert len(content) < len(whole)
    assert (len(index_of(content)), index_of(content).damage) == (COUNT, "")


@pytest.mark.parametrize("format", ["mov", "avi"])
def test_the_padding_of_avc_intra_is_no_zeroed_sector(format, tmp_path):
    with av.open(path := tmp_path / "a", "w", format=format) as container:
        options = {"avcintra-class": "50", "preset": "ultrafast"}
        stream = container.add_stream("libx264", 50, options, width=960, height=720, pix_fmt="yuv420p10le")
        stream.codec_context.thread_count = 1  # x264 crashes with more
        picture = av.VideoFrame.from_ndarray(np.zeros((720, 960, 3), np.uint8))
        container.mux([*stream.encode(picture), *stream.encode()])
    assert not find_suspects(lambda: decode_whole(path))


@pytest.mark.parametrize(("kind", "live"), [*((kind, False) for kind in KINDS), ("webm", True), ("avi", True)])
def test_no_frame_is_lost_silently(kind, live):
    whole, lost = encode(kind, live=live), 0
    # A stream that is cut between two of its parts is a sound one, so the places are odd.
    for at in np.linspace(0, len(whole) - 40, 12, dtype=int) | 1:
        for damaged in (zeroed(whole, at, 256), zeroed(whole, at, len(whole)), whole[:at]):
            try:
                index = index_of(damaged)
            except BadSampleError:
                continue
            assert len(index) == COUNT or index.damage, at
            lost += len(index) < COUNT
    assert lost or kind in ("mp4", "mov")  # whose tables come last


def flipped(kind, mark, offset, value=0x55, occurrence=2):
    content, at = bytearray(encode(kind)), -1
    for _ in range(occurrence):
        at = content.index(mark, at + 1)
    content[at + offset] ^= value
    return content


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (lambda: flipped("mkv", b"\x1f\x43\xb6\x75", 60), "wrong checksum"),
        (lambda: flipped("mkv", b"\x1f\x43\xb6\x75", 3), "is damaged at byte"),
        (lambda: flipped("fragments", b"moof", 3, 1), "is damaged at byte"),
        (lambda: flipped("fragments", b"traf", -1), "is damaged at byte"),
        (lambda: zeroed(encode("mp4"), encode("mp4").index(b"stsz") + 40, 16), "damaged table"),
        (lambda: zeroed(encode("mp4"), encode("mp4").index(b"ctts") + 28, 32), "damaged table"),
        (lambda: flipped("avi", b"00dc", 1, 1, occurrence=6), f"tells of {COUNT} frames, but only {COUNT - 1}"),
        (lambda: flipped("ts", b"\x47\x41\x00", 2, occurrence=4), "lacks packets of the video"),
        (lambda: flipped("ts", b"\0\0\1\xe0", 2, occurrence=4), "is damaged at byte"),
        (lambda: encode("flv")[: encode("flv").rindex(b"\x17\x01\0") - 11], "cut short"),
    ],
)
def test_the_cause_is_told(damaged, cause):
    assert cause in index_of(damaged()).damage


def test_a_lost_first_key_frame_is_not_taken_for_a_late_start():
    position, size, _, _ = index_of(encode("mp4")).packets[0].tolist()
    index = index_of(zeroed(encode("mp4"), position, size))
    assert len(index) == COUNT - 6 and "first key frame" in index.damage


def test_a_wrong_timestamp_does_not_move_its_frame():
    whole = encode("webm")
    position = int(index_of(whole).packets["position"][3])
    content = bytearray(whole)
    content[position - 3] ^= 0x10
    assert index_of(content).packets["frame"].tolist() == list(range(COUNT))


@pytest.mark.parametrize("place", [0.5, 1])
def test_a_zeroed_sector_that_the_decoder_accepts_marks_the_clips_that_need_it(place, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
    write_video(path := tmp_path / "a.mp4", noise, "libvpx-vp9", gop_size=1)
    position, size, _, _ = index_of(path.read_bytes()).packets[1].tolist()
    path.write_bytes(zeroed(path.read_bytes(), position + int(place * size) - 496, 512))
    assert not find_suspects(lambda: decode_whole(path, frames=[0]))
    assert f"at byte {position} is partly zeros" in find_suspects(lambda: decode_whole(path, frames=[1]))["a.mp4"]
    with pytest.raises(stoker.DataError, match="partly zeros"):
        read([str(path)], strict_decoding=True)


@pytest.fixture
def damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    whole = encode("mkv")
    (tmp_path / "good.mkv").write_bytes(whole)
    (tmp_path / "bad.mkv").write_bytes(zeroed(whole, int(index_of(whole).packets["position"][12]) - 8, 64))
    return [str(tmp_path / "good.mkv"), str(tmp_path / "bad.mkv")]


def read(files, length=2, **options):
    return read_epoch(classic, options=options, filenames=files, labels=[], sequence_length=length)


@pytest.mark.filterwarnings("ignore:Skipped", "ignore:1 of 2 videos")
def test_the_readers_warn_in_every_run_or_skip_or_refuse(damaged):
    for _ in range(2):
        assert find_suspects(lambda: read(damaged)).keys() == {"bad.mkv"}
    assert find_suspects(lambda: read(damaged, COUNT)).keys() == {"bad.mkv"}  # it gives no clip
    assert find_suspects(lambda: decode_whole(damaged[1])).keys() == {"bad.mkv"}
    assert not np.any(read(damaged, on_error="skip")[1])
    with pytest.raises(stoker.DataError, match=r"bad\.mkv: its container"):
        read(damaged, strict_decoding=True)


def test_an_index_of_version_1_is_checked_once_and_not_built_again(damaged, tmp_path, monkeypatch):
    lengths = [len(Video.in_file(path, lambda: None).index) for path in damaged]
    for place in (tmp_path / "cache").glob("video/*/*"):
        content, start = place.read_bytes(), index_cache._HEADER.size
        *signature, size, count = index_cache._HEADER.unpack_from(content)
        track = json.dumps(json.loads(content[start : start + size])[:-1]).encode()
        old = index_cache._HEADER.pack(signature[0], 1, *signature[2:], len(track), count)
        old += track + content[start + size : -4]
        place.write_bytes(old + struct.pack("<I", zlib.crc32(old)))
    for forbidden in ("build_index", "find_damage"):
        monkeypatch.setattr(index_cache, forbidden, None)
        found = videos.survey(damaged, lambda _, index: (len(index), bool(index.damage)))
        assert found == [(lengths[0], False), (lengths[1], True)]


class Failing(io.BufferedReader):
    """Fails once a number of reads, which all such files share, is used up."""

    left, failures = 0, 0

    def _count(self):
        Failing.left -= 1
        if Failing.left < 0 < Failing.failures:
            Failing.failures -= 1
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    def read(self, size):
        self._count()
        return super().read(size)

    def readinto(self, buffer):
        self._count()
        return super().readinto(buffer)


@pytest.mark.parametrize("kind", ["mkv", "ts"])
@pytest.mark.parametrize("reads", [0, 1, 2, 3, 5])
def test_an_io_error_is_retried_or_raised_and_leaves_no_trace(kind, reads, tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(trouble, "_PAUSES", (0,))
    monkeypatch.setattr(index_cache, "_CLOCK_STEP", 0)
    monkeypatch.setattr(videos, "open_file", lambda path, poll: Failing(io.FileIO(path)))
    (path := tmp_path / "a").write_bytes(encode(kind))
    Failing.left, Failing.failures = reads, 999
    with pytest.raises(OSError, match=f"Input/output error: '{path}'"):
        videos.survey([str(path)], lambda _, index: len(index))
    Failing.left, Failing.failures = reads, 1
    assert videos.survey([str(path)], lambda _, index: (len(index), index.damage)) == [(COUNT, "")]


def test_ffmpegs_failure_is_not_the_files_while_memory_is_short(damaged, monkeypatch):
    def fail(*arguments, **options):
        raise av.error.MemoryError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr(av, "open", fail)
    assert videos.survey(damaged, lambda _, index: 1) == [None, None]  # as when a damaged header asks for too much
    monkeypatch.setattr(containers, "_SPARE_BYTES", 2**60)
    with pytest.raises(MemoryError, match=r"good\.mkv"):
        videos.survey(damaged, lambda _, index: 1)
