#version 330 core
#include "view.glsl"

in vec2 screen_uv;
out vec4 result;

void main() {
    vec2 side = screen_uv * 2.0 - 1.0;
    result = vec4(sky(normalize(view.middle.xyz + side.x * view.across.xyz + side.y * view.upward.xyz)), 1.0);
}
