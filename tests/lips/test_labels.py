import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.videos import make_uniform_image, write_image
from vsr_htk.lips.labels import LIP, SKIN, UNLABELLED, list_label_files, read_labelled_images
from vsr_htk.utils.errors import InputError

HEADER = "image,contour,x0,y0,x1,y1,x2,y2,x3,y3\n"
OUTER = "face.png,outer,30,30,80,30,80,60.0,30,60\n"
INNER = "face.png,inner,40,41,70,41,70,49,40,49\n"


def make_mask():
    image = make_uniform_image(0, 90, 110)
    image[30:61, 30:81] = 255
    image[41:50, 40:71] = 128
    return image


@pytest.fixture
def label_directory(tmp_path):
    write_image(tmp_path / "face.png", make_mask() // 2)
    return tmp_path


def read_table_text(label_directory, text):
    (label_directory / "lips.csv").write_text(text)
    return read_labelled_images(label_directory / "lips.csv")


def test_mask_and_contours_give_same_labels(label_directory):
    write_image(label_directory / "Face.MASK.png", make_mask())
    [(image, labels)] = read_labelled_images(label_directory)
    assert [labels[36, 48], labels[26, 48], labels[5, 5]] == [UNLABELLED, LIP, SKIN]
    assert (image[labels == LIP] > 100).all() and (image[labels == SKIN] < 30).all()
    assert np.array_equal(
        read_table_text(label_directory, HEADER + OUTER + INNER)[0].labels, labels
    )
    assert [file.name for file in list_label_files(label_directory)] == [
        "face.png",
        "Face.MASK.png",
    ]
    assert [file.name for file in list_label_files(label_directory / "lips.csv")] == [
        "lips.csv",
        "face.png",
    ]


def test_table_accepts_semicolons_and_decimal_commas(label_directory):
    clean = HEADER + OUTER + INNER
    exported = "My lips\n\n" + clean.replace(",", ";").replace("60.0", "60,0").replace(
        "outer", "Outer"
    )
    assert np.array_equal(
        read_table_text(label_directory, exported)[0].labels,
        read_table_text(label_directory, clean)[0].labels,
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "contains no contours"),
        (INNER, "no outer contour"),
        (OUTER + OUTER, "line 3: face.png has a second outer contour"),
        (OUTER.replace("face", "nobody"), "line 2: the image 'nobody.png' does not exist"),
        (OUTER.replace("outer", "upper"), "line 2: contour='upper' must be outer or inner"),
        (OUTER.replace("60.0", "sixty"), "line 2: a contour needs numbers"),
        (OUTER.replace("80", "800"), "extends outside the image"),
        ("face.png,outer,.2,.3,.8,.3,.8,.6,.2,.6", "below the minimum of 8 pixels"),
    ],
)
def test_invalid_table_raises_descriptive_error(label_directory, rows, message):
    with pytest.raises(InputError, match=message):
        read_table_text(label_directory, HEADER + rows)


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("other.png", make_mask(), "contains no masks"),
        ("other.mask.png", make_mask(), "face.png: has no mask"),
        ("face.mask.png", make_mask()[:50], "has size 110x50, expected its image's 110x90"),
        ("face.mask.png", make_mask() // 255, "marks no lips"),
        ("face.mask.png", 255 - make_mask(), "marks no lips"),
    ],
)
def test_invalid_mask_raises_descriptive_error(label_directory, name, image, message):
    write_image(label_directory / name, image)
    with pytest.raises(InputError, match=message):
        read_labelled_images(label_directory)


@given(st.lists(st.sampled_from(["", "0", "30", "80", "-4", "1e99", "nan", "x", '"']), max_size=9))
def test_arbitrary_row_gives_labels_or_input_error(label_directory, cells):
    assert len(read_table_text(label_directory, HEADER + OUTER)) == 1
    with contextlib.suppress(InputError):
        assert (
            len(read_table_text(label_directory, HEADER + ",".join(["face.png", "outer", *cells])))
            == 1
        )
