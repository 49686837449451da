"""Augmentation of face images: identity, pose, lighting and camera effects."""

import cv2
import numpy as np
from faces import EYE_DISTANCE, Face

from vsr_htk.nn.unet import HEIGHT, SPAN, WIDTH

SIZE = (WIDTH, HEIGHT)
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
X_OFFSETS, Y_OFFSETS = COLUMNS - (WIDTH - 1) / 2, ROWS - (HEIGHT - 1) / 2
EDGE_SOFTNESS = 0.5  # pixels from the contour at which the target's logit is 1
CORNER_PADDING = 0.4  # source pixels; a corner thinner than a pixel would be cut off
TEXTURE_SIZE = 256
HAIR_COLOURS = np.array(
    [[20, 16, 15], [35, 26, 20], [70, 46, 30], [125, 75, 45], [120, 112, 105], [205, 198, 188]]
)
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def clip_to_unit(values: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(values, 0), 1)


def blend_images(image: np.ndarray, other: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    alpha = alpha.astype(np.float32, copy=False)
    return cv2.blendLinear(image, other, 1 - alpha, alpha)


def transform_colours(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return cv2.transform(image, matrix)


def build_saturation_matrix(amount: float) -> np.ndarray:
    return amount * np.eye(3) + (1 - amount) * LUMA


def render_colour(colour: np.ndarray, shade: np.ndarray) -> np.ndarray:
    return cv2.merge([shade * float(value) for value in colour])


class Augmenter:
    """Samples an augmented image of a face, with its target maps and per-pixel loss weights."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.noise_texture = self.rng.standard_normal((TEXTURE_SIZE, TEXTURE_SIZE, 3), np.float32)
        self.hair_textures = [self._make_hair_texture(length) for length in (0.3, 0.8, 1.5, 2.5)]

    def __call__(self, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x, y, zoom = self._sample_warp(face)
        image = cv2.remap(face.image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        distances = cv2.remap(face.distances, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        outer, inner, jaw, corner = cv2.split(distances)
        mouth_centre = face.corners.mean(axis=0).tolist()
        image = self._recolour_lips_and_skin(image.astype(np.float32), outer, inner)
        if self._sample_bernoulli(0.35):
            image = self._add_facial_hair(image, outer, x - mouth_centre[0], y - mouth_centre[1])
        if self._sample_bernoulli(0.3):
            background = render_colour(
                self.rng.uniform(0, 255, 3), 1 + 0.2 * self._sample_noise_field(4)
            )
            image = blend_images(image, background, clip_to_unit(-jaw / 2))
        near_corner = clip_to_unit(1.5 - corner / 4)
        distances[..., 0] += CORNER_PADDING * near_corner
        logits = np.clip(distances[..., :2] / (zoom * EDGE_SOFTNESS), -20, 20)
        if self._sample_bernoulli(
            0.02
        ):  # an occluded mouth must give an empty map, so that it is flagged
            image = blend_images(
                image,
                self._make_occluder(image),
                clip_to_unit(3 + outer / 2 + self._sample_noise_field(3) / 2),
            )
            logits[:] = -20
        image = self._apply_camera_effects(self._apply_lighting(self._add_skin_marks(image, outer)))
        return image, 1 / (1 + np.exp(-logits)), 1 + 3 * near_corner

    def _sample_bernoulli(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def _sample_normal(self, deviation: float) -> float:
        return float(self.rng.normal(0, deviation))

    def _sample_lognormal(self, deviation: float) -> float:
        return float(np.exp(self._sample_normal(deviation)))

    def _sample_uniform(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def _sample_noise_field(self, cell_count: int) -> np.ndarray:
        """Return smooth noise of shape (HEIGHT, WIDTH) with roughly unit variance."""
        coarse = self.rng.standard_normal((cell_count, cell_count + 1), np.float32)
        return cv2.resize(coarse, SIZE, interpolation=cv2.INTER_CUBIC)

    def _sample_patch(self, texture: np.ndarray) -> np.ndarray:
        top, left = self.rng.integers(TEXTURE_SIZE - WIDTH, size=2)
        return texture[top : top + HEIGHT, left : left + WIDTH]

    def _make_hair_texture(self, length: float) -> np.ndarray:
        noise = self.rng.standard_normal((TEXTURE_SIZE, TEXTURE_SIZE), np.float32)
        strands = cv2.GaussianBlur(noise, (0, 0), sigmaX=0.55, sigmaY=length)
        return strands / strands.std()

    def _sample_warp(self, face: Face) -> tuple[np.ndarray, np.ndarray, float]:
        """Return each output pixel's source x and y, and the source pixels per output pixel."""
        jitter_scale = 1.0 if self._sample_bernoulli(0.6) else 1.9
        zoom = EYE_DISTANCE * SPAN / WIDTH * 0.95 * self._sample_lognormal(0.1 * jitter_scale)
        angle, shift = self._sample_normal(0.08 * jitter_scale), 3.5 * jitter_scale
        if self._sample_bernoulli(0.03):
            shift = 45.0  # often moves the mouth out of view, which must give an empty map
        scaled_x = X_OFFSETS * (
            zoom * self._sample_lognormal(0.06) * (1 if self._sample_bernoulli(0.5) else -1)
        )
        scaled_y = Y_OFFSETS * (zoom * self._sample_lognormal(0.06))
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        x = (
            cos * scaled_x
            - sin * scaled_y
            + self._sample_normal(shift)
            + 0.8 * self._sample_noise_field(3)
        )
        y = (
            sin * scaled_x
            + cos * scaled_y
            + self._sample_normal(shift)
            + 0.8 * self._sample_noise_field(4)
        )
        # The mouth lies on a curved surface: turning or nodding the head bends it.
        depth = np.minimum(x * x, 3000) / 900
        x += self._sample_normal(3.0) * depth
        y += self._sample_normal(2.0) * depth
        centre = (len(face.image) - 1) / 2
        from_seam = y + (centre - float(face.seam))
        upper, lower = (
            float(np.clip(self._sample_normal(0.45) + 0.15, -0.35, 1.4)) for _ in range(2)
        )
        thinning = np.where(from_seam < 0, np.float32(upper), np.float32(0.4 * upper + 0.7 * lower))
        if self._sample_bernoulli(0.6):
            y += thinning * from_seam * np.exp(from_seam * from_seam / -200 - depth / 2)
        return x + centre, y + centre, zoom

    def _recolour_lips_and_skin(
        self, image: np.ndarray, outer: np.ndarray, inner: np.ndarray
    ) -> np.ndarray:
        softness = self._sample_uniform(1.5, 4)
        lips = clip_to_unit(0.5 + outer / softness) * clip_to_unit(0.5 - inner / 2)
        kind = self.rng.random()
        if kind < 0.3 and lips.max() > 0.5:  # lips with nearly the colour of the skin
            skin = np.array(cv2.mean(image, ((outer < -2) & (outer > -12)).view(np.uint8))[:3])
            lip_colour = np.array(cv2.mean(image, (lips > 0.5).view(np.uint8))[:3])
            gains = (skin + 1) / (lip_colour + 1)
            gains /= gains.mean() ** self._sample_uniform(0.3, 1)
            image = blend_images(
                image, transform_colours(image, np.diag(gains)), lips * self._sample_uniform(0.3, 1)
            )
        elif kind < 0.5:  # lipstick, and darker or paler lips
            gains = np.exp(
                self.rng.normal([0, -0.1, -0.05], 0.08) + self._sample_normal(0.18) - 0.05
            )
            image = blend_images(image, transform_colours(image, np.diag(gains)), lips)
        if self._sample_bernoulli(0.3):  # darker skin around teeth that stay bright
            gains = self._sample_uniform(0.35, 0.9) ** np.array([1, 1.12, 1.2])
            image = blend_images(
                image, transform_colours(image, np.diag(gains)), clip_to_unit(0.5 - inner / 2)
            )
        if self._sample_bernoulli(0.25):
            image = blend_images(
                image, image * self._sample_uniform(0.15, 1.3), clip_to_unit(inner / 2)
            )
        return image

    def _add_facial_hair(
        self, image: np.ndarray, outer: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """Add stubble, a moustache, a goatee or a beard. `x` and `y` are relative to the mouth."""
        edge_noise = 1.5 * self._sample_noise_field(8)
        side = np.abs(x) + edge_noise
        below_nose = clip_to_unit(
            (y + edge_noise + self._sample_uniform(15, 25) - x * x / self._sample_uniform(70, 200))
            / 4
        )
        moustache = clip_to_unit((self._sample_uniform(26, 40) - side) / 5) * clip_to_unit(
            (self._sample_uniform(0, 9) - y) / 4
        )
        coverage = (
            moustache
            * clip_to_unit(0.5 + (self._sample_uniform(-2, 3) - outer) / 2)
            * clip_to_unit(1 - y / 2 - outer)
        )
        if self._sample_bernoulli(0.65):
            beard = clip_to_unit((self._sample_uniform(28, 90) - side) / 8)
            coverage = np.maximum(
                coverage, beard * clip_to_unit((-outer - self._sample_uniform(0, 6)) / 4)
            )
        strands = self._sample_patch(self.hair_textures[self.rng.integers(len(self.hair_textures))])
        density = clip_to_unit(
            self._sample_uniform(0.3, 1.1) + self._sample_uniform(0.1, 0.35) * strands
        )
        colour = HAIR_COLOURS[self.rng.integers(len(HAIR_COLOURS))] * self._sample_lognormal(0.2)
        hair = render_colour(
            colour, 1 + self._sample_uniform(0.05, 0.25) * self._sample_patch(self.hair_textures[2])
        )
        return blend_images(image, hair, coverage * below_nose * density)

    def _make_occluder(self, image: np.ndarray) -> np.ndarray:
        """Return a texture that simulates a hand or an object."""
        skin = np.array(cv2.mean(image)[:3])
        colour = skin if self._sample_bernoulli(0.6) else self.rng.uniform(0, 255, 3)
        return render_colour(
            colour, 1 + self._sample_uniform(0, 0.15) * self._sample_noise_field(6)
        )

    def _add_skin_marks(self, image: np.ndarray, outer: np.ndarray) -> np.ndarray:
        """Add creases and blotches to the skin, and highlights anywhere."""
        if self._sample_bernoulli(0.3):
            creases = clip_to_unit(
                1 - np.abs(self._sample_noise_field(4)) * self._sample_uniform(4, 9)
            ) * clip_to_unit(-outer / 3)
            image = blend_images(image, image * self._sample_uniform(0.55, 0.9), creases)
        if self._sample_bernoulli(0.3):
            flushed = transform_colours(image, np.diag([1.0, 0.85, 0.88]))
            image = blend_images(image, flushed, clip_to_unit(0.6 * self._sample_noise_field(7)))
        if self._sample_bernoulli(0.15):
            image = blend_images(
                image,
                image + self._sample_uniform(15, 70),
                clip_to_unit(self._sample_noise_field(9) - 1),
            )
        return image

    def _apply_lighting(self, image: np.ndarray) -> np.ndarray:
        if self._sample_bernoulli(0.7):
            slope = self._sample_normal(0.012) * X_OFFSETS + self._sample_normal(0.01) * Y_OFFSETS
            shade = np.exp(slope + self._sample_uniform(0, 0.2) * self._sample_noise_field(3))
            image = image * cv2.merge([shade] * 3)
        if self._sample_bernoulli(0.25):  # directional light emphasises relief
            relief = cv2.GaussianBlur(image, (5, 5), 1.2)
            step = np.array([[1, 0, self._sample_normal(1)], [0, 1, self._sample_normal(1.5)]])
            shifted = cv2.warpAffine(relief, step, SIZE, borderMode=cv2.BORDER_REPLICATE)
            image = image + (shifted - relief) * self._sample_uniform(0.2, 0.7)
        if self._sample_bernoulli(0.25):
            other_light = transform_colours(image, np.diag(np.exp(self.rng.normal(-0.15, 0.13, 3))))
            image = blend_images(
                image, other_light, clip_to_unit(0.5 + self._sample_noise_field(2))
            )
        saturation = 0 if self._sample_bernoulli(0.06) else self._sample_lognormal(0.35)
        mixing = np.eye(3) + self.rng.normal(0, 0.05, (3, 3))
        gains = np.exp(self.rng.normal(0, 0.14, 3) + self._sample_normal(0.3) - 0.1)
        image = transform_colours(
            image, build_saturation_matrix(min(saturation, 1.8)) @ (gains[:, None] * mixing)
        )
        image = cv2.pow(np.clip(image, 0.5, 255) / 255, self._sample_lognormal(0.25)) * 255
        haze = self._sample_uniform(0, 0.3) if self._sample_bernoulli(0.2) else 0
        return image * (1 - haze) + 150 * haze

    def _apply_camera_effects(self, image: np.ndarray) -> np.ndarray:
        if self._sample_bernoulli(0.4):
            blur = self._sample_uniform(0.3, 1.1)
            image = cv2.GaussianBlur(image, (7, 7), blur, sigmaY=blur * self._sample_lognormal(0.3))
        if self._sample_bernoulli(0.25):
            blurred = cv2.GaussianBlur(image, (5, 5), 1)
            image = image + (image - blurred) * self._sample_uniform(0.3, 1.5)
        if self._sample_bernoulli(0.6):
            noise = transform_colours(
                self._sample_patch(self.noise_texture),
                build_saturation_matrix(self._sample_uniform(0.2, 1)),
            )
            image = image + noise * (2 * self._sample_lognormal(0.6))
        result = np.clip(image, 0, 255).astype(np.uint8)
        if self._sample_bernoulli(0.4):
            scale = self._sample_uniform(0.6, 1.6)
            result = cv2.resize(result, None, fx=scale, fy=scale)
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(self._sample_uniform(30, 95))]
            encoded = cv2.imencode(".jpg", result[..., ::-1], quality)[1]
            result = cv2.resize(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), SIZE)
        return result
