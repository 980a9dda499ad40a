#version 330 core

uniform sampler2D image;  // one number for each cell, in red
uniform int shift;        // a cell is 2^shift pixels each way
uniform vec2 range;       // the numbers at the two ends of the ramp
uniform vec4 ramp[6];     // sRGB
out vec4 result;

void main() {
    float value = texelFetch(image, ivec2(gl_FragCoord.xy) >> shift, 0).r;
    float along = 5.0 * clamp((value - range.x) / (range.y - range.x), 0.0, 1.0);
    result = ramp[0];
    for (int stop = 1; stop < 6; stop++)
        result = mix(result, ramp[stop], clamp(along - float(stop - 1), 0.0, 1.0));
}
