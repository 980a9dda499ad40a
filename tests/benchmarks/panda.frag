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
    vec3 normal = shape;
#else
    vec3 normal = cross(dFdx(shape), dFdy(shape));
#endif
    vec3 upward = (LIGHT_FROM_ABOVE - LIGHT_FROM_BELOW) * dot(normal, vec3(0.15, 0.5, -0.09));
    vec3 sun = SUNLIGHT * max(dot(normal, normalize(SUN_DIRECTION)), 0.0);
    vec3 light = 0.5 * (LIGHT_FROM_ABOVE + LIGHT_FROM_BELOW) + (upward + sun) * inversesqrt(dot(normal, normal));
    result = vec4(albedo.rgb * light, 1.0 - smoothstep(0.0, 1.0, haze));
#ifdef TEXTURED
    result.rgb *= texture(p3d_Texture0, uv).rgb;
#endif
#endif
}
