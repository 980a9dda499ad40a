/* The baseline: test every sphere against six planes, and list the ones that are kept. */

#include <stdint.h>
#include <string.h>

/* A multiple of 64, small enough for a block's flags to stay in the first-level cache. */
#define BLOCK 1024

/* One bit for each of 64 bytes that are 0 or 1. */
static uint64_t as_bits(const uint8_t *flags)
{
    uint64_t bits = 0;
    for (int i = 0; i < 64; i += 8) {
        uint64_t word;
        memcpy(&word, flags + i, 8);
        bits |= word * 0x0102040810204080u >> 56 << i;
    }
    return bits;
}

/* Writes the kept indices to `out`, which has room for `count`, and returns how many. */
int64_t flat_cull(const float *restrict planes, const float *restrict x, const float *restrict y,
                  const float *restrict z, const float *restrict r, int64_t count,
                  int32_t *restrict out)
{
    int64_t kept = 0;
    for (int64_t start = 0; start < count; start += BLOCK) {
        const int size = count - start < BLOCK ? count - start : BLOCK;
        uint8_t keep[BLOCK];
        memset(keep + size, 0, BLOCK - size);

        /* No branch and no early exit, so that the compiler vectorises it. */
        for (int i = 0; i < size; i++) {
            const int64_t s = start + i;
            float nearest = __FLT_MAX__;
            for (int p = 0; p < 24; p += 4) {
                const float *n = planes + p;
                const float distance = n[3] + n[0] * x[s] + n[1] * y[s] + n[2] * z[s];
                nearest = distance < nearest ? distance : nearest;
            }
            keep[i] = nearest >= -r[s];
        }

        /* Most spheres are culled, so visiting the set bits beats a store for each sphere. */
        for (int i = 0; i < size; i += 64)
            for (uint64_t bits = as_bits(keep + i); bits; bits &= bits - 1)
                out[kept++] = start + i + __builtin_ctzll(bits);
    }
    return kept;
}
