"""The names by which a file's materials and nodes are found again."""

import pytest

import frustumcull as fc


def material_names(scene):
    return [part.material.name for mesh in scene.meshes for part in mesh.parts]


def test_gltf_materials_keep_their_names_and_still_share_a_draw(gltf):
    for fields in ({"name": "oak"}, {"name": "pine"}, {}):
        gltf.place(material=gltf.add("materials", **fields))
    scene = gltf.load()
    assert material_names(scene) == ["oak", "pine", ""] and len(scene.cull_data.states) == 1


def test_obj_materials_keep_their_names_even_if_undefined(write):
    write("a.mtl", b"newmtl red oak\nKd 1 0 0\n")
    faces = b"f 1 2 3\nusemtl red oak\nf 1 2 3\nusemtl lost\nf 1 2 3\n"
    scene = fc.load(write("a.obj", b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\n" + faces))
    assert material_names(scene) == ["", "red oak", "lost"]


def test_3mf_base_materials_become_named_parts_of_one_submesh(write, threemf):
    bases = "".join(f'<base name="{name}" displaycolor="#808080"/>' for name in ("PLA", "TPU"))
    points = "".join(f'<vertex x="{x}" y="{y}" z="0"/>' for x, y in ("00", "10", "01"))
    faces = "".join(f'<triangle v1="0" v2="1" v3="2" pid="2" p1="{n}"/>' for n in (1, 0, 1))
    body = (
        f'<basematerials id="2">{bases}</basematerials><object id="1"><mesh><vertices>{points}'
        f"</vertices><triangles>{faces}</triangles></mesh></object>"
        '<build><item objectid="1"/></build>'
    )
    scene = fc.load(write("a.3mf", threemf(body)))
    assert material_names(scene) == ["PLA", "TPU"]
    assert scene.cull_data.submesh_sizes.tolist() == [3]


@pytest.fixture
def flat(gltf):
    mesh = gltf.mesh()
    for name in ("Mesh", "Mesh", "Lamp"):
        gltf.add("nodes", mesh=mesh, name=name)
    door = gltf.add("nodes", name="Door", children=[0])
    gltf.add("nodes", name="Kitchen", children=[gltf.add("nodes", children=[door]), 1])
    return gltf


def test_a_node_is_found_by_its_parents_names(flat):
    scene = flat.load(up="z")
    assert scene.names == ["Lamp", "Mesh", "Mesh"]
    assert [scene.parents_of(i) for i in range(3)] == [[], ["Kitchen", "Door"], ["Kitchen"]]
    assert fc.matching_objects(scene, "kitch", 9) == [1, 2]
    assert fc.matching_objects(scene, "doo/mes", 9) == [1]
    assert [fc.find_object(scene, name) for name in ("door", "Kitchen/Door/Mesh")] == [1, 1]
    with pytest.raises(fc.InputError, match=r"2 objects are under 'Kitchen'.*1 'Mesh', 2 'Mesh'"):
        fc.find_object(scene, "Kitchen")
    with pytest.raises(fc.InputError, match="nearest: 'Kitchen'"):
        fc.find_object(scene, "Kitchin")


def test_parents_survive_merging_and_scattering(flat, write):
    plain = write("plain.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    files = [flat.save("a.glb"), plain, flat.save("b.glb")]
    merged = fc.load(files)
    assert fc.matching_objects(merged, "door", 9) == [1, 5]
    assert fc.find_object(merged, "b/Door") == 5
    scattered = fc.load(files, objects=4)
    assert fc.matching_objects(scattered, "door", 9) == [1, 5, 8]
    assert fc.find_object(scattered, "a 3/Door") == 8
