"""The `robust` classifier: a U-net that segments the mouth and its opening."""

import cmath
import itertools

import cv2
import numpy as np

from vsr_htk.lips.maps import MAP, apply_sigmoid, find_lip_outline
from vsr_htk.lips.weights import Arrays
from vsr_htk.nn import unet
from vsr_htk.nn.inference import OnnxNetwork
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region, convert_to_complex

_TARGET_MOUTH_WIDTH = 0.88  # in face units, after centring
_MAX_RESCALING = 1.3
_CENTRING_ITERATIONS = 3
# Test-time augmentations: a shift in face units, and a complex factor for scale and rotation.
_TTA_TRANSFORMS = [
    (0.03 * cmath.rect(1, 2.4 * index), cmath.rect(scale, angle))
    for index, (scale, angle) in enumerate(itertools.product((0.9, 1, 1.12), (-0.05, 0.05)))
]


class Segmenter:
    region = Region(unet.WIDTH, unet.HEIGHT, unet.SPAN)

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._network = OnnxNetwork("unet", arrays)

    def predict_maps(self, images: np.ndarray, opening: bool = False) -> np.ndarray:
        """Return probabilities (batch, map_count, MAP.height, MAP.width) for RGB crops of `region`.

        The first map is the lip map. With `opening`, the second is the mouth opening.
        """
        map_count = unet.MAP_COUNT if opening else 1
        logits = self._predict_logits(images)
        resized = np.empty((len(images), map_count, MAP.height, MAP.width), np.float32)
        for index in itertools.product(range(len(images)), range(map_count)):
            cv2.resize(logits[index], (MAP.width, MAP.height), resized[index])
        return apply_sigmoid(resized)

    def predict_with_tta(self, frame: Frame, mouth: MouthPose) -> tuple[np.ndarray, MouthPose]:
        """Return both maps, averaged over test-time augmentations, and the pose they refer to.

        The pose is first centred on the lips, so the result tolerates locator error. This costs
        15 times as much as one image in `predict_maps`.
        """
        centred = mouth
        for _ in range(_CENTRING_ITERATIONS):
            centred = self._centre_pose(frame, centred, mouth.scale)
        views = [centred.transform_pose(*transform) for transform in _TTA_TRANSFORMS]
        images = np.stack([self.region.cut(frame, view, colour=True) for view in views])
        mirrored_logits = self._predict_logits(images[:, :, ::-1].copy())[..., ::-1]
        logits = self._predict_logits(images) + mirrored_logits
        aligned = [
            [self._warp_to_map(channel, view, centred) for channel in channels]
            for channels, view in zip(logits, views, strict=True)
        ]
        return apply_sigmoid(np.mean(aligned, axis=0) / 2), centred

    def _centre_pose(self, frame: Frame, mouth: MouthPose, face_scale: float) -> MouthPose:
        """Return the pose of the lips segmented at `mouth`, or `mouth` if there are none."""
        image = self.region.cut(frame, mouth, colour=True)
        outline = find_lip_outline(self.predict_maps(image[None])[0, 0])
        if outline is None:
            return mouth
        points = convert_to_complex(MAP.to_frame(outline, mouth))
        box_centre = (outline.min(axis=0) + outline.max(axis=0)) / 2
        lip_axis = points[outline[:, 0].argmax()] - points[outline[:, 0].argmin()]
        limits = face_scale / _MAX_RESCALING, face_scale * _MAX_RESCALING
        scale = float(np.clip(abs(lip_axis) / _TARGET_MOUTH_WIDTH, *limits))
        x, y = MAP.to_frame(box_centre, mouth)
        return MouthPose(
            x, y, scale, cmath.phase(lip_axis / abs(lip_axis) + mouth.axis / mouth.scale)
        )

    def _warp_to_map(self, logits: np.ndarray, view: MouthPose, mouth: MouthPose) -> np.ndarray:
        """Resample logits predicted at the pose `view` onto the lip map at the pose `mouth`."""
        origin, right, down = self.region.to_region(
            MAP.to_frame([(0, 0), (1, 0), (0, 1)], mouth), view
        )
        return cv2.warpAffine(
            logits,
            np.column_stack([right - origin, down - origin, origin]),
            (MAP.width, MAP.height),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def _predict_logits(self, images: np.ndarray) -> np.ndarray:
        return self._network.predict(unet.normalise_images(images))
