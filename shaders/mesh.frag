#version 330 core
#include "view.glsl"

in vec3 place;
in vec4 albedo;
#ifdef SMOOTH
in vec3 smooth_normal;
#endif
#ifdef TEXTURED
in vec2 texture_uv;
uniform sampler2D image;
uniform vec2 mirror;  // 1 on each axis that repeats in mirror image
#endif
uniform float cutoff;
uniform vec4 paint;

vec4 surface() {
#ifdef TEXTURED
    vec2 folded = 1.0 - abs(mod(texture_uv, 2.0) - 1.0);
    return albedo * texture(image, mix(texture_uv, folded, mirror));
#else
    return albedo;
#endif
}

vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-37));
}

vec3 light() {
#if defined(UNLIT)
    return vec3(1.0);
#else
#ifdef SMOOTH
    vec3 normal = unit(gl_FrontFacing ? smooth_normal : -smooth_normal);
#else
    // Scaled up first, because the square of a product of two small steps underflows.
    vec3 normal = unit(cross(dFdx(place) * 1e4, dFdy(place) * 1e4));
#endif
    vec3 ambient = mix(view.light_from_below.rgb, view.light_from_above.rgb, normal.y * 0.5 + 0.5);
    // A little more from one side, so that walls in the shade still differ from each other.
    ambient *= 1.0 + dot(normal, vec3(0.14, 0.0, -0.08));
    return ambient + view.sunlight.rgb * max(dot(normal, view.sun_direction.xyz), 0.0);
#endif
}

// Whether the triangle is so nearly edge-on that its depth cannot be trusted. See STEEPEST.
bool is_sliver() {
    float nearness = view.nearness.x - view.nearness.y * gl_FragCoord.z;
    return !(fwidth(gl_FragCoord.z) <= STEEPEST * nearness + 64.0 * DEPTH_MARGIN);
}

#if defined(WRITE_IDENTITY)
flat in uint object;
out vec2 result;  // the object's number plus one, which float32 holds exactly
#elif defined(WRITE_CENSUS)
flat in uint object;
out vec2 result;  // added up over a pixel: how many fragments, and a checksum of their objects
#else
out vec4 result;
#endif

void main() {
    vec4 color = surface();
#if defined(WRITE_IDENTITY)
    result = vec2(object + 1u, 0.0);
#elif defined(WRITE_CENSUS)
    result = vec2(1.0, float((object * 2654435761u) >> 22));
#else
#ifdef WRITE_PAINT
    color.rgb = mix(color.rgb, paint.rgb, paint.a);
#endif
    float fog = smoothstep(view.fog.x, view.fog.x + 0.45, dot(place, view.forward.xyz));
    vec3 direction = view.fog.y > 0.0 ? view.forward.xyz : unit(place);
    result = vec4(mix(color.rgb * light(), sky(direction), fog), 1.0);
#ifdef BLENDED
    result.a = color.a;
#endif
#endif
    // Last, because derivatives are undefined once a neighbouring fragment has been discarded.
#ifdef SOFTWARE
    if (is_sliver()) discard;
#endif
#if defined(MASKED)
    if (color.a < cutoff) discard;
#elif defined(BLENDED)
    if (color.a <= 0.0) discard;
#endif
}
