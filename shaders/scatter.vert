#version 330 core

uniform ivec2 size;
layout(location = 0) in vec4 value;
in uint texel;
flat out vec4 new_value;

void main() {
    vec2 center = vec2(int(texel) % size.x, int(texel) / size.x) + 0.5;
    gl_Position = vec4(center / vec2(size) * 2.0 - 1.0, 0.0, 1.0);
    gl_PointSize = 1.0;
    new_value = value;
}
