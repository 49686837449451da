"""Write one synthetic clip: its video with audio, and its ground-truth contours and labels."""

import math
from pathlib import Path

import av
import cv2
import numpy as np

from vsr_htk.corpus.synthetic.audio import SAMPLE_RATE, synthesise_audio
from vsr_htk.corpus.synthetic.clips import Clip
from vsr_htk.corpus.synthetic.face import HEIGHT, WIDTH, draw_face
from vsr_htk.corpus.synthetic.language import CLASS_BY_PHONEME
from vsr_htk.corpus.synthetic.mouth import CONTOUR_POINT_COUNT, compute_mouth_shapes, draw_mouths
from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.lang.silence import SIL
from vsr_htk.utils.files import replace_atomically, write_atomic

FRAME_RATE = 25

_ROTATION_CENTRE = (WIDTH / 2, HEIGHT * 0.7)
# Translation in x and y (pixels), roll (degrees) and relative change of scale.
_MOTION_AMPLITUDES = np.array([2.5, 1.5, 2.0, 0.01])


def write_clip(clip: Clip) -> None:
    """Write `clip` unless it exists. The video is written last, so it marks a complete clip."""
    if clip.video.exists():
        return
    labels = clip.generate_labels()
    phonemes = [label.name for label in labels]
    end_times = np.array([label.end for label in labels]) / HTK_TIME_UNITS_PER_SECOND
    times = (np.arange(math.ceil(end_times[-1] * FRAME_RATE)) + 0.5) / FRAME_RATE
    generator = np.random.default_rng([clip.seed, clip.speaker_number, clip.number])
    classes = [CLASS_BY_PHONEME.get(phoneme, SIL) for phoneme in phonemes]
    shapes = compute_mouth_shapes(classes, end_times, times, generator)
    frames, contours = draw_mouths(draw_face(clip.seed, clip.speaker_number), shapes)
    _move_head(frames, contours, times, generator)
    samples = synthesise_audio(phonemes, end_times, len(times) / FRAME_RATE, generator)
    write_atomic(clip.label_file, format_mlf({clip.id: labels}))
    write_atomic(clip.contour_file, _format_contours(contours))
    with replace_atomically(clip.video) as temporary_path:
        _encode_clip(temporary_path, frames, samples)


def _move_head(
    frames: np.ndarray, contours: np.ndarray, times: np.ndarray, generator: np.random.Generator
) -> None:
    """Apply a sinusoidal similarity transform to `frames` and `contours`, in place."""
    frequencies, phases = generator.uniform(0.15, 0.5, 4), generator.uniform(0, 1, 4)
    poses = _MOTION_AMPLITUDES * (
        np.sin(2 * np.pi * (times[:, None] * frequencies + phases)) + generator.uniform(-1, 1, 4)
    )
    for index, (x, y, roll, scale_change) in enumerate(poses):
        transform = cv2.getRotationMatrix2D(_ROTATION_CENTRE, roll, 1 + scale_change)
        transform[:, 2] += (x, y)
        frames[index] = cv2.warpAffine(
            frames[index], transform, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE
        )
        contours[index] = contours[index] @ transform[:, :2].T + transform[:, 2]


def _format_contours(contours: np.ndarray) -> str:
    """Format (frame_count, point_count, 2) contours as the CSV that `lips track` writes."""
    header = ",".join(
        ["frame,found", *(f"x{index},y{index}" for index in range(CONTOUR_POINT_COUNT))]
    )
    row = "%d,1" + ",%.2f" * (2 * CONTOUR_POINT_COUNT)
    rows = (row % (index, *contour.ravel().tolist()) for index, contour in enumerate(contours))
    return "\n".join([header, *rows, ""])


def _encode_clip(path: Path, frames: np.ndarray, samples: np.ndarray) -> None:
    # Every FFmpeg build has these codecs, and PCM has no encoder delay that would shift the labels.
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", rate=FRAME_RATE, options={"qmin": "2", "qmax": "2"})
        codec = video.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_count = WIDTH, HEIGHT, "yuv420p", 1
        audio = container.add_stream("pcm_s16le", rate=SAMPLE_RATE, layout="mono")
        for frame in frames:
            planes = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).astype(np.uint8, copy=False)
            container.mux(video.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(video.encode())
        audio_frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        audio_frame.sample_rate = SAMPLE_RATE
        container.mux(audio.encode(audio_frame))
        container.mux(audio.encode())
