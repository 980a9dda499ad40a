#include "layout"

// A software rasteriser loads each of these again for every four pixels, so they are few.
layout(std140) uniform ShadowBlock { Shadows shadows; };
uniform sampler2DShadow shadow_maps;

// In texels. A surface at any slope clears what the filter reads of it, once it is raised by this
// times the sum of its normal's parts across the map. Raising it, where pushing it towards the sun
// would not, keeps a shadow joined to the foot of its caster.
const float CLEARANCE = 1.75;
const float LEAST_CLEARANCE = 0.1;
// Shadows fade out over this last share of their reach.
const float FADE = 0.2;

// This fragment in light space. It is worked out from the pixel, not interpolated, so that even a
// sliver's lies on that pixel's ray and before its depth, where caster culling expects it.
vec3 light_space() {
    vec4 ray = vec4(gl_FragCoord.xyz, 1.0) * mat4(shadows.to_ray[0], shadows.to_ray[1], shadows.to_ray[2], shadows.to_ray[3]);
    return ray.xyz / max(ray.w, gl_FragCoord.w);
}

// The share of a cubic B-spline's 4×4 texels around `at` that are no nearer to the sun than `depth`.
// Four bilinear reads give it, as in C. Sigg and M. Hadwiger, "Fast Third-Order Texture Filtering".
float filtered(vec2 at, float depth, float texel_size) {
    vec2 texel = floor(at - 0.5), f = at - 0.5 - texel, g = 1.0 - f;
    // These fits need no division. They are exact where `f` is 0 or 1, so the result has no steps.
    vec2 a = (texel + 0.5 - 0.2 * g * g) * texel_size, b = (texel + 1.5 + 0.2 * f * f) * texel_size;
    vec2 high = (1.0 + 4.0 * f) / 6.0;
    vec2 left = vec2(texture(shadow_maps, vec3(a, depth)), texture(shadow_maps, vec3(a.x, b.y, depth)));
    vec2 right = vec2(texture(shadow_maps, vec3(b.x, a.y, depth)), texture(shadow_maps, vec3(b, depth)));
    vec2 rows = mix(left, right, high.x);
    return mix(rows.x, rows.y, high.y);
}

// How much of the sun reaches this fragment; and how far it has faded out of the maps. Both are
// from 0 to 1.
vec2 sunlit() {
    vec3 point = light_space();
    vec3 normal = cross(dFdx(point), dFdy(point));
#ifdef MIRRORED_VIEW
    normal = -normal;
#endif
    normal *= inversesqrt(max(dot(normal, normal), 1e-37));

    // Towards the end of a cascade, more and more of the pixels take the next one.
    float ahead = dot(vec4(point, 1.0), shadows.ahead);
    float dither = fract(dot(gl_FragCoord.xy, vec2(0.754877666, 0.569840291)));
    bvec3 past = greaterThan(vec3(ahead * mix(1.0, CASCADE_OVERLAP, dither)), shadows.ends.xyz);
    vec3 map = shadows.maps[0].xyz;
    map = mix(map, shadows.maps[1].xyz, bvec3(past.x));
    map = mix(map, shadows.maps[2].xyz, bvec3(past.y));
    map = mix(map, shadows.maps[3].xyz, bvec3(past.z));

    bool covered = ahead <= shadows.ends.w && dot(vec4(point, 1.0), shadows.above_floor) >= 0.0;
    point += normal * ((CLEARANCE * (abs(normal.x) + abs(normal.y)) + LEAST_CLEARANCE) / map.z);
    vec2 at = point.xy * map.z + map.xy;
    float depth = clamp(point.z * shadows.depth_scale + shadows.depth_offset, 0.0, 1.0);
    float half_side = shadows.half_side;
    covered = covered && max(abs(at.x), abs(at.y)) < half_side - 3.0;
    vec2 quarter = vec2(past.x != past.y || past.z, past.y);
    float share = filtered(at + half_side * (2.0 * quarter + 1.0), depth, 0.25 / half_side);
    float faded = covered ? clamp((ahead * shadows.inverse_reach - 1.0) / FADE + 1.0, 0.0, 1.0) : 1.0;
    return vec2(faded < 1.0 ? mix(share, 1.0, faded) : 1.0, faded);
}
