#version 330 core
#include "view.glsl"

in vec3 place;
flat in vec4 paint;
out vec4 result;

void main() {
    result = paint;
#ifdef LIT
    vec3 normal = cross(dFdx(place) * 1e4, dFdy(place) * 1e4);
    normal *= inversesqrt(max(dot(normal, normal), 1e-37));
    result.rgb *= mix(view.light_from_below.rgb, view.light_from_above.rgb, normal.y * 0.5 + 0.5)
        + view.sunlight.rgb * max(dot(normal, view.sun_direction.xyz), 0.0);
    float fog = smoothstep(1.0 - FOG_DEPTH, 1.0, dot(place, view.forward.xyz) * view.forward.w * view.fog.x);
    result.rgb = mix(result.rgb, view.horizon.rgb, fog);
#endif
}
