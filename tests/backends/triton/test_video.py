"""Clips on the GPU back end."""

import numpy as np
import pytest

from stoker import fn
from stoker._io.video import nvdec
from tests.support.clips import CLIPS, chain, painted
from tests.support.on_gpu import HAS_GPU, assert_close, assert_matches_cpu
from tests.support.videos import video_pipeline, write_video


def test_the_chain_on_clips(launches):
    def graph(x):
        y = fn.permute_channels(fn.frame_difference(x, absolute=True))
        noisy = fn.noise.salt_and_pepper(fn.noise.invert(fn.noise.gaussian(y, stddev=5.0)), prob=0.2)
        return chain(x), painted(noisy)

    clips = [np.ascontiguousarray(clip.transpose(3, 0, 1, 2)) for clip in CLIPS[:2]]
    assert_matches_cpu(graph, clips, layout="CFHW")
    assert launches


def test_operators_along_the_frames():
    def graph(x):
        x = fn.sequence_rearrange(fn.invert(x), new_order=[2, 0, 0])
        x = fn.flip(x, horizontal=fn.per_frame(np.int32([1, 0, 1])))
        return fn.invert(x), fn.element_extract(x, element_map=[1])

    assert_matches_cpu(graph, CLIPS[:2], layout="FHWC", exact=True)


@pytest.mark.parametrize("switch", ["1", "0"])
def test_decoded_clips_reach_the_gpu(switch, tmp_path, monkeypatch, launches):
    path = write_video(tmp_path / "a.mp4", 6, display=(90,))
    asked, fallbacks, new_decoder = set(), [], nvdec.open_decoder
    nvdec.find_unavailable_reason.cache_clear()
    monkeypatch.setattr(nvdec, "open_decoder", lambda *all: asked.add(all) or new_decoder(*all))
    monkeypatch.setattr(nvdec, "warn_of_fallback", fallbacks.append)
    monkeypatch.setenv("STOKER_NVDEC", switch)

    def outputs(reader, decoder):
        def graph(fn):
            clips, labels = fn.readers.video(filenames=[path], labels=[4], sequence_length=2, device=reader)
            whole = fn.decoders.video(fn.readers.file(files=[path])[0], stride=3, device=decoder)
            return [fn.random_resized_crop(clips, size=6), labels, whole]

        return video_pipeline(graph, 2, prefetch_queue_depth=1).run()

    for got, expected in zip(outputs("gpu", "mixed"), outputs("cpu", "cpu"), strict=True):
        assert type(got).__name__ == "TensorListGPU"
        assert_close(got, expected)
    assert launches and asked == ({("h264", 0)} if switch == "1" else set())
    assert bool(fallbacks) == (switch == "1" and not HAS_GPU), fallbacks
