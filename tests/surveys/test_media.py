import av
import numpy as np
import pytest
from django.core.files.storage import default_storage
from PIL import Image, PngImagePlugin

from evalsuite.core.errors import InputError
from surveys.material import NewOutput, NewPrompt
from surveys.media import store_media

NAME = "secret-model"


def stored(path, kind):
    prompt = NewPrompt("p", "p", [NewOutput(NAME, path.name)])
    store_media([prompt], kind=kind, find=path.parent.joinpath)
    return default_storage.path(prompt.outputs[0].media)


def holds_name(path):
    with open(path, "rb") as file:  # noqa: PTH123
        return NAME.encode() in file.read()


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_picture_keeps_its_pixels_upright_and_loses_its_tags(tmp_path, suffix):
    path, text, exif = tmp_path / f"a{suffix}", PngImagePlugin.PngInfo(), Image.Exif()
    text.add_text("parameters", f"Model: {NAME}")
    exif.update({0x0131: NAME, 0x0112: 3})  # The software, and "turn half way round".
    pixels = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path, pnginfo=text, exif=exif)

    clean = stored(path, "image")

    assert (holds_name(path), holds_name(clean)) == (True, False)
    assert np.array_equal(
        Image.open(clean).convert("RGB"), np.asarray(Image.open(path))[::-1, ::-1]
    )


def test_an_animation_keeps_its_frames(tmp_path):
    first, *others = (Image.new("RGB", (4, 4), colour) for colour in ("red", "green", "blue"))
    first.save(tmp_path / "a.gif", save_all=True, append_images=others, duration=200)

    assert Image.open(stored(tmp_path / "a.gif", "image")).n_frames == 3


def decoded(path):
    with av.open(path) as file:
        return np.concatenate(
            [frame.to_ndarray() for frame in file.decode(file.streams[0])], axis=1
        )


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        (".wav", "pcm_s16le"),
        (".mp3", "mp3"),
        (".flac", "flac"),
        (".opus", "libopus"),
        (".m4a", "aac"),
        (".mp4", "mpeg4"),
        (".webm", "libvpx"),
    ],
)
def test_sound_and_film_keep_their_content_and_lose_their_tags(tmp_path, suffix, codec):
    path, kind = tmp_path / f"a{suffix}", "video" if suffix in (".mp4", ".webm") else "audio"
    rng = np.random.default_rng(0)
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=48000 if kind == "audio" else 10)
        file.metadata["title"] = stream.metadata["title"] = NAME
        if kind == "audio":
            samples = rng.integers(-999, 999, (1, 9600), dtype=np.int16)
            frames = [av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")]
            frames[0].sample_rate = 48000
        else:
            stream.codec_context.width = stream.codec_context.height = 16
            shots = rng.integers(0, 256, (3, 16, 16, 3), dtype=np.uint8)
            frames = [av.VideoFrame.from_ndarray(shot) for shot in shots]
        for frame in [*frames, None]:
            file.mux(stream.encode(frame))

    clean = stored(path, kind)

    assert (holds_name(path), holds_name(clean)) == (True, False)
    assert np.array_equal(decoded(clean), decoded(path))


def test_a_tag_that_is_not_utf8_does_not_stop_a_sound(tmp_path):
    path = tmp_path / "a.wav"
    with av.open(path, "w") as file:
        stream = file.add_stream("pcm_s16le", rate=8000)
        file.metadata["title"] = "Cafe"
        frame = av.AudioFrame.from_ndarray(np.ones((1, 800), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        file.mux(stream.encode(frame))
    path.write_bytes(path.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))

    assert np.array_equal(decoded(stored(path, "audio")), decoded(path))


@pytest.mark.parametrize(("name", "kind"), [("a.png", "image"), ("a.wav", "audio")])
def test_a_damaged_file_is_named_before_any_rater_meets_it(tmp_path, name, kind):
    (tmp_path / name).write_text("not media")

    with pytest.raises(InputError, match=f"{name}.*cannot be read"):
        stored(tmp_path / name, kind)
