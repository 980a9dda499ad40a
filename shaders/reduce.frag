#version 330 core

uniform sampler2D image;  // depth
out uint result;

// The farthest depth in one block of pixels, rounded up, on the pyramid's 32-bit scale.
void main() {
    ivec2 corner = ivec2(gl_FragCoord.xy) << READ_BACK_SHIFT;
    ivec2 last = textureSize(image, 0) - 1;
    float farthest = 0.0;
    for (int y = 0; y < 1 << READ_BACK_SHIFT; y++)
        for (int x = 0; x < 1 << READ_BACK_SHIFT; x++)
            farthest = max(farthest, 1.0 - texelFetch(image, min(corner + ivec2(x, y), last), 0).r);
    result = min(uint(farthest * 16777216.0), 0xFFFFFFu) << 8 | 0xFFu;
}
