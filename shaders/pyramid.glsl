// The depth pyramid in a storage buffer, laid out as in culling/occlusion/pyramid.py. The box test
// here reads only one mip, so it is coarser than that file's `is_visible` and keeps a little more.
#include "layout"

layout(std140) uniform CullBlock { GpuCullParameters parameters; };
#ifndef PYRAMID_ACCESS
#define PYRAMID_ACCESS
#endif
layout(std430, binding = AT_PYRAMID) PYRAMID_ACCESS buffer Pyramid { float texels[]; };

const int MOST_TEXELS = 128;

// A box relative to the eye, and how far rounding may misplace anything in it.
struct Box {
    vec3 center;
    mat3 axes;
    float error;
};

int texel_at(int mip, ivec2 texel) {
    return parameters.mips[mip].x + texel.y * parameters.mips[mip].y + texel.x;
}

bool is_visible(Box box) {
    mat4 window = transpose(mat4(parameters.window[0], parameters.window[1], parameters.window[2], parameters.window[3]));
    vec4 center = window * vec4(box.center, 1.0);
    mat3x4 axes = mat3x4(window) * box.axes;
    vec3 low = vec3(1e30), high = vec3(-1e30);
    float least_w = 1e30;
    for (int corner = 0; corner < 8; corner++) {
        vec4 point = center + axes * (vec3(ivec3(corner, corner >> 1, corner >> 2) & 1) * 2.0 - 1.0);
        low = min(low, point.xyz / point.w);
        high = max(high, point.xyz / point.w);
        least_w = min(least_w, point.w);
    }
    float error = box.error / least_w;
    float margin = PIXEL_MARGIN + 2.0 * error * max(parameters.lengths.x, parameters.lengths.y);
    float nearest = low.z - (2.0 * DEPTH_MARGIN + error * parameters.lengths.z);
    if (!(least_w > 2.0 * box.error * parameters.lengths.w && nearest > 0.0)) return true;

    vec2 last_pixel = vec2(parameters.picture.xy - 1);
    ivec2 a = ivec2(ceil(clamp(low.xy - margin - 0.5, vec2(0.0), last_pixel))) >> COMPUTE_SHIFT;
    ivec2 b = ivec2(floor(clamp(high.xy + margin - 0.5, vec2(0.0), last_pixel))) >> COMPUTE_SHIFT;
    ivec2 first = min(a, b), last = max(a, b);
    // The finest mip at which the footprint touches few enough texels.
    int mip = 0;
    for (; (last.x - first.x + 1) * (last.y - first.y + 1) > MOST_TEXELS; mip++) {
        first >>= 1;
        last >>= 1;
    }
    nearest = min(nearest, 1.0);
    for (int y = first.y; y <= last.y; y++) {
        int row = texel_at(mip, ivec2(0, y));
        for (int x = first.x; x <= last.x; x++)
            if (texels[row + x] >= nearest) return true;
    }
    return false;
}
