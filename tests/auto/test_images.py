import io

import numpy as np
import pytest
from PIL import Image

from covey.auto import images
from covey.auto.images import segment_image
from tests.cases import same_partition

PAINTS = np.array([[200, 40, 40], [40, 200, 40], [40, 40, 200]])
STRIPES = np.tile(np.repeat([0, 1, 2], [30, 20, 10]), (40, 1))


def photo():
    noise = np.random.default_rng(0).integers(-20, 21, (*STRIPES.shape, 3))
    return (PAINTS[STRIPES] + noise).astype(np.uint8)


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    file.seek(0)
    return file


def written(segmentation, suffix=".png"):
    file = io.BytesIO()
    segmentation.save(file, suffix)
    return np.asarray(Image.open(file))


def test_segments_are_numbered_by_area_and_painted_in_their_mean_colour():
    result = segment_image(saved(photo()), 3)
    means = np.array([photo()[segment == STRIPES].mean(0) for segment in range(3)]).round()
    assert np.array_equal(result.labels, STRIPES)
    assert result.shares == pytest.approx([1 / 2, 1 / 3, 1 / 6])
    assert np.array_equal(written(result), means[STRIPES])


def test_colours_count_by_their_pixels():
    levels = np.repeat([0, 60, 200], [500, 499, 1]).astype(np.uint8).reshape(20, 50)
    # Unweighted, the lone bright pixel would take a segment.
    assert segment_image(saved(levels), 2).colours.ravel().tolist() == [0, 60]


def test_pooling_many_colours_keeps_the_result(monkeypatch):
    monkeypatch.setattr(images, "_MOST_FITTED", 700)
    assert np.array_equal(segment_image(saved(photo()), 3).labels, STRIPES)


@pytest.mark.parametrize(("mode", "kind"), [("P", "PNG"), ("CMYK", "TIFF"), ("RGBA", "PNG")])
def test_colour_modes(mode, kind):
    flat = Image.fromarray(PAINTS[STRIPES].astype(np.uint8))
    image = flat.convert(mode, palette=Image.Palette.ADAPTIVE)
    result = segment_image(saved(image, kind), 5)
    assert np.array_equal(result.colours, PAINTS)


def test_sixteen_bit_levels_that_eight_bits_would_merge():
    levels = (30000 + 40 * STRIPES + np.arange(40)[:, None] % 3).astype(np.uint16)
    result = segment_image(saved(levels), 3)
    assert np.array_equal(written(result), 30001 + 40 * STRIPES)
    assert written(result, ".jpg").dtype == np.uint8


def test_grey_output_has_one_channel():
    result = segment_image(saved(PAINTS[STRIPES].astype(np.uint8)), 3, grey=True)
    assert same_partition(written(result).ravel(), STRIPES.ravel())


def test_transparent_pixels_take_no_segment_and_stay_transparent():
    alpha = np.where(STRIPES == 0, 0, 200).astype(np.uint8)
    result = segment_image(saved(np.dstack([photo(), alpha])), 2)
    assert np.array_equal(result.labels, STRIPES - 1)
    assert np.array_equal(written(result)[..., 3], alpha)
    with pytest.raises(ValueError, match="transparency"):
        written(result, ".jpg")


def test_a_rotated_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6  # shown turned clockwise
    result = segment_image(saved(photo(), exif=exif), 3)
    assert np.array_equal(result.labels, np.rot90(STRIPES, -1))


def test_refusals_name_the_cause(monkeypatch):
    with pytest.raises(ValueError, match="not an image"):
        segment_image(io.BytesIO(b"a,b\n1,2\n"), 2)
    with pytest.raises(ValueError, match="damaged"):
        segment_image(io.BytesIO(saved(photo()).read(2000)), 2)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(ValueError, match="megapixels"):
        segment_image(saved(photo()), 2)
