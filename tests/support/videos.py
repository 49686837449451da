"""Small synthetic videos of a face, in the containers and encodings that real corpora use."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from vsr_htk.corpus.synthetic.face import draw_face
from vsr_htk.corpus.synthetic.language import CLASS_BY_PHONEME
from vsr_htk.corpus.synthetic.mouth import compute_mouth_shapes, draw_mouths


@cache
def draw_talking_head(speaker=1, frame_count=30, seed=0):
    """Return the RGB frames of a stationary talking head, and the ground-truth lip contours."""
    rng = np.random.default_rng(seed)
    times = (np.arange(frame_count) + 0.5) / 25
    end_times = np.arange(1, frame_count // 3 + 2) * 0.12
    classes = list(rng.choice(sorted(set(CLASS_BY_PHONEME.values())), len(end_times)))
    images, contours = draw_mouths(
        draw_face(0, speaker), compute_mouth_shapes(classes, end_times, times, rng)
    )
    images.flags.writeable = False
    return images, contours


def transform_image(image, x=0.0, y=0.0, degrees=0.0, zoom=1.0, size=None):
    """Rotate `image` clockwise about its centre, scale and shift it. Also return the matrix."""
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), -degrees, zoom)
    matrix[:, 2] += (x, y)
    size = size or (width, height)
    return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE), matrix


def write_video(
    path, images, rate=25, times=None, rotation=0, codec="mpeg4", pixel_format="yuv420p", **options
):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, options={"qmin": "2", "qmax": "2"})
        context = stream.codec_context
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt, context.thread_count = pixel_format, 1
        if times is not None:
            context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.array(image, order="C"), format="rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[index]), context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_recording(
    path, frame_indices, audio_spans=(), tone_time=0.5, codec="libx264", audio_codec="pcm_s16le"
):
    """Write frames at 25 Hz whose grey level is `encode_frame_index`, and optionally audio.

    The audio covers `audio_spans`, in seconds, with faint noise and a tone of 0.1 s at `tone_time`.
    """
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, rate=25, options={"g": "10", "bf": "2", "qmax": "8"})
        context = video.codec_context
        context.width, context.height, context.thread_count = 32, 32, 1
        audio = container.add_stream(audio_codec, 48000, layout="mono") if audio_spans else None
        packets = []
        for index in frame_indices:
            image = make_uniform_image(encode_frame_index(index), 32, 32)
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = index, Fraction(1, 25)
            packets += video.encode(frame)
        packets += video.encode()
        for start, end in audio_spans:
            for first in range(round(start * 48000), round(end * 48000), 960):
                samples = generate_tone((first + np.arange(960)) / 48000, tone_time)
                frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
                frame.sample_rate, frame.pts, frame.time_base = 48000, first, Fraction(1, 48000)
                packets += audio.encode(frame)
        packets += audio.encode() if audio else []
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def encode_frame_index(index):
    return 30 + 9 * (index % 23)


def generate_tone(times, tone_time):
    """Return int16 samples at `times`: faint noise, and a tone of 0.1 s at `tone_time`."""
    is_tone = (times >= tone_time) & (times < tone_time + 0.1)
    noise = np.random.default_rng(round(times[0] * 1000)).normal(0, 30, len(times))
    return (noise + 16000 * is_tone * np.cos(2000 * np.pi * times)).astype(np.int16)


def write_image(path, image, suffix=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(suffix or path.suffix, image[..., ::-1])[1].tobytes())
    return path


def make_uniform_image(grey_level, height=48, width=64):
    return np.full((height, width, 3), grey_level, np.uint8)
