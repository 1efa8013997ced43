"""Tiny videos for tests, and what a plain sequential decode makes of them."""

from fractions import Fraction

import av
import numpy as np

import stoker

QUIET = {"libx265": {"x265-params": "log-level=none:pools=none"}, "libvpx-vp9": {"deadline": "realtime"}}


def moving_picture(count, height=48, width=64, seed=0):
    """RGB frames that all differ, of a texture that drifts, so that encoders predict between them."""
    blocks = np.random.default_rng(seed).integers(0, 256, (height + count, width + count, 3), np.uint8)
    texture = blocks.repeat(6, 0).repeat(6, 1)
    return np.stack([texture[i // 2 : i // 2 + height, i : i + width] for i in range(count)])


def write_video(
    path, frames=12, codec="libx264", *, options=None, times=None, muxing=None, display=None, pix_fmt="yuv420p", **tags
):
    """`frames` is a count, or RGB arrays, or PyAV's frames. `times` are in tenths of a second."""
    frames = moving_picture(frames) if isinstance(frames, int) else frames
    frames = [av.VideoFrame.from_ndarray(np.ascontiguousarray(f)) if isinstance(f, np.ndarray) else f for f in frames]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=muxing or {}) as container:
        stream = container.add_stream(codec, 10, options=QUIET.get(codec, {}) | (options or {}))
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, pix_fmt
        for name, value in {"thread_count": 1, **tags}.items():
            setattr(stream.codec_context, name, value)
        if display:
            stream.set_display_rotation(*display)
        for frame, time in zip(frames, range(len(frames)) if times is None else times, strict=True):
            frame.pts, frame.time_base = int(time), Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def remux(source, target, skip=0):
    """Copies the packets, without the first few."""
    with av.open(source) as reading, av.open(str(target), "w") as writing:
        stream = writing.add_stream_from_template(reading.streams.video[0])
        for packet in [packet for packet in reading.demux(video=0) if packet.size][skip:]:
            packet.stream = stream
            writing.mux(packet)
    return str(target)


def plain_frames(path):
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        return list(container.decode(video=0))


def planes_of(frame):
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]


def video_pipeline(graph, batch_size=1, lib=stoker, **options):
    @lib.pipeline_def(batch_size=batch_size, device_id=None, **{"num_threads": 2, "seed": 1} | options)
    def define():
        outputs = graph(lib.fn)
        return tuple(outputs) if isinstance(outputs, list) else outputs

    return define()


def samples_of(pipe):
    """One batch: for each output, its samples."""
    return [[np.array(output.at(row)) for row in range(len(output))] for output in pipe.run()]


def read_epoch(reader, lib=stoker, options=None, **arguments):
    """For each output, all samples of an epoch. `reader` picks the function from `fn`."""

    def pipe(batch_size):
        made = video_pipeline(lambda fn: reader(fn)(name="clips", **arguments), batch_size, lib, **settings)
        made.build()
        return made

    settings = {"prefetch_queue_depth": 1} | (options or {})
    return samples_of(pipe(pipe(1).epoch_size("clips")))


def decode_whole(path, lib=stoker, **arguments):
    def graph(fn):
        return fn.decoders.video(fn.readers.file(files=[str(path)])[0], **arguments)

    return samples_of(video_pipeline(graph, lib=lib, prefetch_queue_depth=1))[0][0]


def classic(fn):
    return fn.readers.video


def experimental(fn):
    return fn.experimental.readers.video
