"""Input geometry and normalisation of the lip U-net, shared by training and inference."""

import numba
import numpy as np

WIDTH, HEIGHT = 64, 48
SPAN = 1.5  # input width, in inter-ocular distances
MAP_COUNT = 2  # output channels: inside the outer contour, and inside the mouth opening

_CONTRAST_FLOOR = 0.03
# Lips differ from skin by a small change of hue, so the chroma axes are amplified.
_RGB_TO_OPPONENT = np.array([[0.33, 0.34, 0.33], [3, -3, 0], [1, 1, -2]], np.float32)


@numba.njit(cache=True, fastmath=True)
def normalise_images(images: np.ndarray) -> np.ndarray:
    """Normalise the white balance, brightness and contrast of RGB images (batch, height, width, 3).

    Returns float32 opponent colours of shape (batch, 3, height, width).
    """
    image_count, height, width, _ = images.shape
    one, pixel_count = np.float32(1), height * width
    normalised = np.empty((image_count, 3, pixel_count), np.float32)
    planes = np.empty((3, pixel_count), np.float32)
    for index in range(image_count):
        source = images[index].ravel()
        for pixel in range(pixel_count):
            for channel in range(3):
                planes[channel, pixel] = source[3 * pixel + channel] + one
        sum_of_squares = np.float32(0)
        for plane in planes:
            gain = np.float32(pixel_count / plane.sum())
            for pixel in range(pixel_count):
                plane[pixel] = plane[pixel] * gain - one
                sum_of_squares += plane[pixel] * plane[pixel]
        gain = np.float32(1 / (np.sqrt(sum_of_squares / planes.size) + _CONTRAST_FLOOR))
        for channel in range(3):
            red, green, blue = _RGB_TO_OPPONENT[channel]
            for pixel in range(pixel_count):
                value = red * planes[0, pixel] + green * planes[1, pixel] + blue * planes[2, pixel]
                normalised[index, channel, pixel] = gain * value
    return normalised.reshape(image_count, 3, height, width)
