import numpy as np
from PIL import Image

from bench.scenes import corpus


def written(folder, scene, workers):
    folder.mkdir()
    corpus.write_scene(folder, scene=scene, size=48, views=12, workers=workers)
    return [[path.read_bytes() for path in corpus.view_files(folder, view)] for view in range(12)]


def test_a_scene_depends_on_its_number_alone_and_shows_many_classes(tmp_path):
    first = written(tmp_path / "a", 0, workers=1)
    assert first == written(tmp_path / "b", 0, workers=3)
    assert first != written(tmp_path / "c", 1, workers=2)
    masks = np.array([Image.open(path) for path in tmp_path.glob("a/*.png")])
    assert masks.min() > 0
    assert len(np.unique(masks)) > 15


def test_no_demo_apartment_shares_a_random_stream_with_the_corpus():
    demo = {rng.random() for seed in range(200) for rng in np.random.default_rng(seed).spawn(2)}
    assert not demo & {rng.random() for scene in range(200) for rng in corpus.scene_streams(scene)}
