#version 330 core

out vec2 screen_uv;

// One triangle that covers the viewport, at the farthest depth.
void main() {
    screen_uv = vec2((gl_VertexID & 1) * 2, gl_VertexID & 2);
    gl_Position = vec4(screen_uv * 2.0 - 1.0, 1.0, 1.0);
}
