import numpy as np
import pytest
from PIL import Image

from bench.scenes.lighting import Light, Lighting
from bench.scenes.mesh import Material, Part, assemble
from bench.scenes.raycast import RayCaster
from bench.scenes.render import Renderer, face_labels, write_views
from bench.scenes.shading import Shader, TextureAtlas
from bench.scenes.shapes import box, sheet

GREY = Material(np.full((4, 4, 3), 0.7), 1.0)
DARK = np.zeros(3)


def renderer_of(shapes, lighting, size):
    mesh = assemble([Part(shape, GREY, index + 1) for index, shape in enumerate(shapes)])
    shader = Shader(mesh, lighting, np.random.default_rng(0), samples=20, workers=1)
    return Renderer(RayCaster(mesh.vertices, mesh.faces), face_labels(mesh.labels), shader.colours, size)


def test_written_depth_is_z_depth_in_millimetres_and_misses_are_zero(tmp_path):
    # A level camera at (0.33, 0, 1.5) looks along +y over a floor that ends at y = 6 and x = 2.
    floor = sheet(-7, 2, -6, 0).turned(90, "x")
    pose = np.array([[1, 0, 0, 0.33], [0, 0, 1, 0], [0, -1, 0, 1.5], [0, 0, 0, 1]])
    renderer = renderer_of([floor], Lighting([], np.ones(3), DARK, np.array([0, 0, 1])), size=32)
    write_views(tmp_path, renderer, pose[None], workers=1, advance=lambda count: None)

    down, right = (np.indices((32, 32)) + 0.5 - 16) / 16
    z = 1.5 / down
    on_floor = (z > 0) & (z < 6) & (0.33 + right * z < 2)
    depth = np.array(Image.open(tmp_path / "depth/depth_0.png"))
    np.testing.assert_allclose(depth, 1000 * z * on_floor, atol=0.51)
    np.testing.assert_array_equal(Image.open(tmp_path / "semantic_class/semantic_class_0.png"), on_floor)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "traj_w_c.txt"), pose.ravel())


@pytest.mark.parametrize(
    "lighting",
    [
        Lighting([], DARK, np.ones(3), np.array([-1, 0, 1]) / np.sqrt(2)),
        Lighting([Light((-1, 0, 1.6), (0.05, 0.05, 0.05), 3 * np.ones(3))], DARK, DARK, np.array([0, 0, 1])),
    ],
    ids=["sun", "lamp"],
)
def test_a_block_casts_its_shadow_away_from_the_light(lighting):
    scene = [sheet(-3, 3, -3, 3).turned(90, "x"), box(0.2, 1.2, 1)]
    from_above = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 3], [0, 0, 0, 1]])
    view = renderer_of(scene, lighting, size=60).render(from_above)  # a pixel is 0.1 m of floor
    lit, shadowed, beside_the_shadow = view.rgb[30, 23, 0], view.rgb[30, 36, 0], view.rgb[14, 33, 0]
    assert shadowed < 10 and lit > 100 and beside_the_shadow > 60


def test_textures_are_sharp_close_up_and_average_out_far_away():
    textures = np.random.default_rng(0).random((2, 8, 8, 3))
    atlas, material = TextureAtlas(textures), np.array([1, 1])
    texel_and_seam = np.array([[2.5 / 8 + 3, 5.5 / 8 - 1], [0, 0.5 / 8]])
    close = atlas.sample(material, texel_and_seam, np.zeros(2))
    np.testing.assert_allclose(close, [textures[1, 2, 5], (textures[1, 0, 0] + textures[1, 7, 0]) / 2], atol=1e-5)
    far = atlas.sample(material, texel_and_seam, np.full(2, 4.0))
    np.testing.assert_allclose(far[0], textures[1].mean(axis=(0, 1)), atol=1e-5)
