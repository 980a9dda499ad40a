#version 330 core

uniform sampler2D image;  // one number for each cell, in red, from 0 up
uniform int cell;         // a cell is this many pixels each way
uniform float top;        // the number at the end of the ramp, which is logarithmic
uniform vec4 ramp[6];     // sRGB
out vec4 result;

void main() {
    float value = texelFetch(image, ivec2(gl_FragCoord.xy) / cell, 0).r;
    float along = 5.0 * log2(1.0 + value) / log2(1.0 + top);
    result = ramp[0];
    for (int stop = 1; stop < 6; stop++)
        result = mix(result, ramp[stop], clamp(along - float(stop - 1), 0.0, 1.0));
}
