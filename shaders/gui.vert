#version 330 core

uniform vec2 display_size;
layout(location = 0) in vec2 position;  // from the top left
in vec2 uv;
in vec4 color;
out vec2 image_uv;
out vec4 tint;

void main() {
    gl_Position = vec4((position / display_size - 0.5) * vec2(2.0, -2.0), 0.0, 1.0);
    image_uv = uv;
    tint = color;
}
