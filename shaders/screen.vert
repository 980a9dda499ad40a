#version 330 core

uniform float clip_depth = 0.0;
// Of one triangle that covers the viewport. A compatibility context needs an array here.
layout(location = 0) in vec2 corner;
out vec2 screen_uv;

void main() {
    screen_uv = corner;
    gl_Position = vec4(corner * 2.0 - 1.0, clip_depth, 1.0);
}
