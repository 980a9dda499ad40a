// What mesh.vert hands to mesh.frag. A software rasteriser pays for each vec4 at every triangle,
// used or not, so a variant has only those that it reads.

#if defined(WRITE_PAINT) || (defined(WRITE_COLOR) && defined(BLENDED))
#define FOG_IN_SHADER
#endif

VARYING vec4 albedo;
// xyz is the normal if SMOOTH, and otherwise `from_eye`. w is 0 where fog starts and 1 where it ends.
VARYING vec4 normal_and_fog;
#if defined(FOG_IN_SHADER) || (defined(EYE_LIGHT) && defined(SMOOTH))
#define WITH_POSITION
VARYING vec3 from_eye;  // the position, scaled so that products of its derivatives fit float32
#endif
#if defined(TEXTURED) || defined(EMISSIVE_TEXTURE)
VARYING vec2 texture_uv;
#endif
#if defined(TEXTURED) && defined(MASKED)
flat VARYING float dither_offset;  // so that one layer's holes do not line up with the next one's
#endif
#ifdef MATERIAL_TABLE
flat VARYING uvec4 material;  // the image's tile in the atlas, and the material's traits
#ifdef EMISSIVE_TEXTURE
flat VARYING uvec3 emission_tile;
#endif
#ifdef EMISSIVE
flat VARYING vec3 emissive;
#endif
#endif
#if defined(WRITE_IDENTITY) || defined(WRITE_TRIANGLE) || defined(WRITE_FRAGMENT_COUNT)
flat VARYING uint object;
#endif
