#version 430 core
// One level of the depth pyramid: level 0 (FROM_DEPTH) from the depth buffer, the rest from the
// level below. Each texel is the farthest of 2×2, and an odd edge repeats its last row or column.
#include "pyramid.glsl"

layout(local_size_x = TILE_SIZE, local_size_y = TILE_SIZE) in;

#ifdef FROM_DEPTH
uniform sampler2D image;
const int level = 0;
#else
uniform int level;
#endif

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(texel, parameters.levels[level].yz))) return;
#ifdef FROM_DEPTH
    vec4 four = 1.0 - textureGather(image, vec2(2 * texel + 1) / vec2(parameters.picture.xy));
#else
    ivec2 a = 2 * texel, b = min(a + 1, parameters.levels[level - 1].yz - 1);
    int lower = texel_at(level - 1, ivec2(0, a.y)), upper = texel_at(level - 1, ivec2(0, b.y));
    vec4 four = vec4(texels[lower + a.x], texels[lower + b.x], texels[upper + a.x], texels[upper + b.x]);
#endif
    texels[texel_at(level, texel)] = max(max(four.x, four.y), max(four.z, four.w));
}
