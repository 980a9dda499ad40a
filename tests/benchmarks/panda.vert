#version 330 core

uniform mat4 p3d_ModelMatrix;
uniform mat4 p3d_ViewProjectionMatrix;
uniform vec4 tint;
uniform vec4 haze_plane;

in vec4 p3d_Vertex;
in vec4 p3d_Color;
in vec3 p3d_Normal;
in vec2 p3d_MultiTexCoord0;
in vec4 row0, row1, row2, copy_tint;

out vec4 albedo;
out vec3 shape;  // the normal, or for flat shading, the position
out vec2 uv;
out float haze;

void main() {
#if defined(INSTANCED)
    mat4x3 model = transpose(mat3x4(row0, row1, row2));
    albedo = p3d_Color * copy_tint;
#elif defined(NODES)
    mat4x3 model = mat4x3(p3d_ModelMatrix);
    albedo = p3d_Color * tint;
#else
    const mat4x3 model = mat4x3(1.0);
    albedo = p3d_Color;
#endif
    vec4 world = vec4(model * p3d_Vertex, 1.0);
    gl_Position = p3d_ViewProjectionMatrix * world;
    haze = dot(haze_plane, world);
    uv = p3d_MultiTexCoord0;
#ifdef SMOOTH
    shape = mat3(model) * p3d_Normal;
#else
    shape = world.xyz;
#endif
}
