/* Adds the product of 16 rows and 8 columns of 32 entries to a lane's four sums. */
INLINE void multiply_fragments(uint *sums, uint4 a, uint2 b) {
#if NVIDIA_GENERATION >= 8
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
    #define MMA(first, a, b) \
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};" \
            : "+r"(sums[first]), "+r"(sums[first + 1]) : "r"(a), "r"(b))
    MMA(0, a.x, b.x); MMA(2, a.y, b.x); MMA(0, a.z, b.y); MMA(2, a.w, b.y);
#endif
}

INLINE void load_fragments(uint4 *fragments, __global const uint4 *source) {
    UNROLLED for (uint i = 0; i < 4; i++) {
        uint x, y, z, w;
        asm volatile("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "l"(source + 32 * i));
        fragments[i] = (uint4)(x, y, z, w);
    }
}
