#version 330 core

uniform sampler2D image;
in vec2 image_uv;
in vec4 tint;
out vec4 result;

void main() {
    result = tint * texture(image, image_uv);
}
