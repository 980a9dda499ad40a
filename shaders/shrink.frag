#version 330 core

uniform sampler2D image;  // sRGB, and several times the size of the viewport
in vec2 screen_uv;
out vec4 result;

void main() {
    vec2 step = 0.25 * vec2(dFdx(screen_uv.x), dFdy(screen_uv.y));
    vec3 linear = 0.25 * (
        textureLod(image, screen_uv + step, 0.0).rgb + textureLod(image, screen_uv + step * vec2(1, -1), 0.0).rgb +
        textureLod(image, screen_uv - step, 0.0).rgb + textureLod(image, screen_uv - step * vec2(1, -1), 0.0).rgb);
    result = vec4(pow(linear, vec3(1.0 / 2.2)), 1.0);
}
