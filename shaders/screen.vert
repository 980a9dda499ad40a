#version 330 core

uniform float clip_depth = 0.0;
out vec2 screen_uv;

// One triangle that covers the viewport.
void main() {
    screen_uv = vec2((gl_VertexID & 1) * 2, gl_VertexID & 2);
    gl_Position = vec4(screen_uv * 2.0 - 1.0, clip_depth, 1.0);
}
