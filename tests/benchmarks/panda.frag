#version 330 core
// The renderer's own shading, with the scene's light compiled in, which is a little faster.

uniform sampler2D p3d_Texture0;
in vec4 albedo;
in vec3 shape;
in vec2 uv;
in float haze;
out vec4 result;

void main() {
#if defined(SKY)
    vec3 direction = normalize(shape);
    float fade = 1.0 - abs(direction.y);
    result = vec4(mix(direction.y > 0.0 ? ZENITH : NADIR, HORIZON, fade * fade * fade), 1.0);
#else
#ifdef SMOOTH
    vec3 normal = normalize(shape);
#else
    vec3 normal = normalize(cross(dFdx(shape), dFdy(shape)));
#endif
    vec3 light = mix(LIGHT_FROM_BELOW, LIGHT_FROM_ABOVE, dot(normal, vec3(0.15, 0.5, -0.09)) + 0.5)
        + SUNLIGHT * max(dot(normal, normalize(SUN_DIRECTION)), 0.0);
    result = vec4(albedo.rgb * light, 1.0 - smoothstep(0.0, 1.0, haze));
#ifdef TEXTURED
    result.rgb *= texture(p3d_Texture0, uv).rgb;
#endif
#endif
}
