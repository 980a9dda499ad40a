#version 330 core
#include "view.glsl"

in vec3 place;
flat in vec4 tint;
out vec4 result;

void main() {
    result = tint;
#ifdef LIT
    vec3 normal = cross(dFdx(place), dFdy(place));
    normal *= inversesqrt(max(dot(normal, normal), 1e-37));
    result.rgb *= mix(view.light_from_below.rgb, view.light_from_above.rgb, normal.y * 0.5 + 0.5)
        + view.sunlight.rgb * max(dot(normal, view.sun_direction.xyz), 0.0);
    float fog = smoothstep(1.0 - FOG_DEPTH, 1.0, dot(place, view.forward.xyz) / view.position_scale * view.fog_density);
    result.rgb = mix(result.rgb, view.horizon.rgb, fog);
#endif
}
