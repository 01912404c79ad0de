import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from matesweep.tasks import images
from matesweep.tasks.datasets.pictures import Picture
from matesweep.tasks.errors import InputError
from matesweep.tasks.qualities import Quality
from photos import speckles

BICUBIC = Image.Resampling.BICUBIC
RAMP = np.array([[0, 51], [102, 255]], np.uint8)
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def pixels(content, **cutting):
    return np.asarray(images.cut(content, Picture("", **cutting)))


@pytest.mark.parametrize(
    "content",
    [
        saved(Image.fromarray(RAMP)),
        saved(Image.fromarray(RAMP).convert("LA")),
        saved(Image.fromarray(RAMP.astype(np.uint16) * 257)),
        saved(Image.fromarray((RAMP.astype(np.uint16) * 257).astype(">u2")), "TIFF"),
        b"P5 2 2 5\n" + bytes([0, 1, 2, 5]),
        b"P2 2 2 5\n0 1 2 5\n",
        b"P5 2 2 1000\n" + np.array([0, 200, 400, 1000], ">u2").tobytes(),
    ],
    ids=["grey", "alpha", "16-bit PNG", "16-bit TIFF", "PGM to 5", "text PGM", "PGM to 1000"],
)
def test_grey_images_keep_their_shades(content):
    assert pixels(content).tolist() == RAMP.tolist()


def test_palette_and_alpha_images_keep_their_colours():
    face = speckles(0)
    translucent = face.convert("RGBA")
    translucent.putalpha(100)
    for content in (
        saved(face.quantize(256)),
        saved(face.quantize(256), transparency=bytes([255, 100])),
        saved(face.quantize(256), "GIF"),
        saved(translucent),
        saved(face.convert("CMYK"), "TIFF"),
    ):
        assert np.array_equal(pixels(content), face)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_a_photo_taken_sideways_is_turned_upright(format):
    upright = np.zeros((32, 16), np.uint8)
    upright[:8, :8] = 255
    exif = Image.Exif()
    exif[274] = 6
    content = saved(Image.fromarray(np.rot90(upright)), format, exif=exif)
    assert np.array_equal(pixels(content) > 127, upright > 127)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (saved(speckles(0), "JPEG")[:-300], "truncated"),
        (saved(Image.new("F", (2, 2), 0.5), "TIFF"), "neither 8-bit nor 16-bit"),
        (b"P5 9000 9000 255\n", "9000x9000; the limit is 80,000,000 pixels"),
        (b"P5 90000 90000 255\n", "the limit is 80,000,000 pixels"),
    ],
    ids=["empty", "PostScript", "cut short", "floats", "large", "huge"],
)
def test_unusable_files_are_refused_by_name(tmp_path, content, reason):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.jpg \(.*{reason}"):
        images.seen(str(tmp_path), Picture("a.jpg"), Quality(), 112, 0)


def test_the_crop_is_central_and_must_fit():
    photo = speckles(0, (250, 200))
    assert np.array_equal(pixels(saved(photo), crop=100), np.asarray(photo)[50:150, 75:175])
    with pytest.raises(InputError, match=r"250x200 is smaller than dataset\.crop=201"):
        pixels(saved(photo), crop=201)


def test_a_crop_that_is_aligned_already_only_moves():
    face, photo = speckles(0), Image.new("RGB", (200, 180))
    photo.paste(face, (30, 20))
    aligned = pixels(saved(photo), landmarks=tuple((TEMPLATE + np.array([30, 20])).ravel()))
    assert np.abs(aligned.astype(int) - face).max() <= 1


@pytest.mark.parametrize(("scale", "degrees"), [(0.8, 0), (1.5, 25), (4.3, -40)])
def test_alignment_brings_the_landmarks_to_the_template(scale, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    landmarks = (TEMPLATE - 56) @ np.array([[cos, sin], [-sin, cos]]) * scale + (310, 280)
    y, x = np.mgrid[:600, :640]
    spots = sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / (8 * scale**2)) for a, b in landmarks)
    crop = pixels(saved(Image.fromarray((250 * spots).astype(np.uint8))), landmarks=tuple(landmarks.ravel()))
    y, x = np.mgrid[:112, :112]
    for a, b in TEMPLATE:
        near = crop * (np.hypot(x - a, y - b) < 9)
        assert (np.average(x, weights=near), np.average(y, weights=near)) == pytest.approx((a, b), abs=0.1)


def test_landmarks_must_lie_in_the_photo():
    with pytest.raises(InputError, match="landmarks lie outside its 112x112 pixels"):
        pixels(saved(speckles(0)), landmarks=tuple(TEMPLATE.ravel() + 500))


def test_degradations_are_pillows_on_the_canvas(tmp_path):
    face = speckles(0, (150, 130))
    face.save(tmp_path / "a.png")
    canvas = face.resize((112, 112), BICUBIC)

    def seen(*steps):
        return images.seen(str(tmp_path), Picture("a.png"), Quality(steps=steps), 112, 0)

    assert np.array_equal(seen(), face)
    assert np.array_equal(seen({"name": "blur", "sigma": 4}), canvas.filter(ImageFilter.GaussianBlur(4)))
    small = canvas.resize((14, 14), BICUBIC).resize((112, 112), BICUBIC)
    assert np.array_equal(seen({"name": "resolution", "size": 14}), small)
    both = seen({"name": "resolution", "size": 14}, {"name": "jpeg", "quality": 10})
    assert np.array_equal(both, Image.open(io.BytesIO(saved(small, "JPEG", quality=10))))


def test_noise_has_its_sigma_and_follows_the_seed_and_the_image(tmp_path):
    def noise(shade, seed):
        Image.new("L", (112, 112), shade).save(tmp_path / "a.png")
        quality = Quality(steps=[{"name": "noise", "sigma": 10}])
        return np.asarray(images.seen(str(tmp_path), Picture("a.png"), quality, 112, seed), float) - shade

    assert noise(100, 0).std() == pytest.approx(10, rel=0.03)
    assert np.array_equal(noise(100, 0), noise(100, 0))
    for other in noise(100, 1), noise(101, 0):
        assert abs(np.corrcoef(noise(100, 0).ravel(), other.ravel())[0, 1]) < 0.05
