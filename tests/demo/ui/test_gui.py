import moderngl
from frustumcull.demo.ui.debug_draw import DebugDraw
from frustumcull.demo.ui.gui import Gui, plain
from slimgui import imgui


def test_control_characters_are_spelt_out():
    assert plain("é\0\x1b[2J\n\udc80 %s##") == r"é\x00\x1b[2J\n\udc80 %s##"
    assert plain("x" * 50, 10) == "x" * 9 + "…"


def test_the_font_has_the_signs_and_no_settings_are_written(ctx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gui = Gui(ctx)
    framebuffer = gui.own(ctx.framebuffer([gui.own(ctx.texture((32, 32), 4))]))
    pictures = set()
    for sign in "−×≤Жé\U000f0000":
        framebuffer.clear()
        with gui.frame(framebuffer, seconds=60):
            imgui.get_background_draw_list().add_text((4, 4), 0xFFFFFFFF, sign)
        pictures.add(framebuffer.read())
    gui.release()
    assert len(pictures) == 6 and not list(tmp_path.iterdir())


def test_attribute_0_is_an_array_with_a_value_per_vertex(ctx, monkeypatch):
    """Some compatibility contexts draw nothing otherwise."""
    make, layouts = moderngl.Context.vertex_array, []

    def recording(ctx, program, content, *rest):
        names = [name for _, form, *names in content if "/" not in form for name in names]
        layouts.append([program[name].location for name in names])
        return make(ctx, program, content, *rest)

    monkeypatch.setattr(moderngl.Context, "vertex_array", recording)
    DebugDraw(ctx).release()
    Gui(ctx).release()
    assert len(layouts) == 5 and all(0 in locations for locations in layouts)
