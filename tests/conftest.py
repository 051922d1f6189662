import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from samples import textured_images

settings.register_profile(
    "quick", max_examples=20, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=500)
settings.load_profile("quick")
_layers = {}


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DECOMPEXT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def remembered_layers(monkeypatch):
    """For tests of what comes after the decomposition, which would spend their time repeating it."""
    import decompext
    from decompext.decomposition import hierarchy

    solve = decompext.decompose  # asking for it now keeps the package from lazily loading, and keeping, the stand-in

    def remembering(image, **options):
        key = np.asarray(image).tobytes(), np.shape(image), repr(options)
        return _layers[key] if key in _layers else _layers.setdefault(key, solve(image, **options))

    monkeypatch.setattr(hierarchy, "decompose", remembering)


@pytest.fixture
def toy_network(monkeypatch):
    """Stands in for torch and the real weights: a token is its patch's spectrum. Gives the list of its inputs."""
    from decompext.pipeline.architecture import network
    from decompext.store import network_weights as weights

    inputs = []

    def run(pixels):
        inputs.append(pixels)
        rows, columns = (side // 14 for side in pixels.shape[:2])
        patches = pixels.mean(axis=2).reshape(rows, 14, columns, 14).swapaxes(1, 2).reshape(-1, 14, 14)
        tokens = np.tile(np.abs(np.fft.rfft2(patches)).reshape(len(patches), -1)[:, 1:97], 4).astype(np.float32)
        return np.vstack([tokens.mean(axis=0), tokens])

    monkeypatch.setattr(weights, "check_extra", lambda: None)
    monkeypatch.setattr(network, "load_network", lambda *_: run)
    return inputs


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def training():
    return textured_images(seed=0)


@pytest.fixture(scope="session")
def testing():
    return textured_images(seed=1, counts=(3, 4, 2))


@pytest.fixture
def folder(tmp_path, training):
    """The training images as files, in a folder for each class."""
    from PIL import Image

    for number, (image, label) in enumerate(zip(*training, strict=True)):
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "data" / label / f"{number:02}.png")
    return tmp_path / "data"


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its exit code, output and messages."""
    from decompext.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
