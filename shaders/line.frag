#version 330 core

uniform float width;
noperspective in float offset;
flat in vec4 tint;
out vec4 result;

void main() {
    result = vec4(tint.rgb, tint.a * clamp((width + 1.0) * 0.5 - abs(offset), 0.0, 1.0));
}
