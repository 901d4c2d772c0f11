/* DOT4(a, b, sum) adds the four products of the signed bytes of a and b to sum. */
#if NVIDIA_GENERATION >= 6
INLINE int DOT4(int a, int b, int sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#define HAS_DOT4
#elif !USES_EXTENSIONS
#elif defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) \
    || (defined(__GFX10__) && !defined(__gfx1010__) && !defined(__gfx1013__))
#define DOT4(a, b, sum) __builtin_amdgcn_sdot4(a, b, sum, false)
#define HAS_DOT4
#elif defined(cl_khr_integer_dot_product) && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define DOT4(a, b, sum) ((sum) + dot_4x8packed_ss_int((uint)(a), (uint)(b)))
#define HAS_DOT4
#endif

/* Adds the dot products of a word of one row with a word of each of 16 columns. */
INLINE int16 add_dot_products(int16 sums, int row, int16 columns) {
#ifdef HAS_DOT4
    #define ADD(s) DOT4(row, columns.s, sums.s)
    return (int16)(ADD(s0), ADD(s1), ADD(s2), ADD(s3), ADD(s4), ADD(s5), ADD(s6), ADD(s7),
                   ADD(s8), ADD(s9), ADD(sa), ADD(sb), ADD(sc), ADD(sd), ADD(se), ADD(sf));
#else
    UNROLLED for (int shift = 0; shift < 32; shift += 8) sums += (row << shift >> 24) * (columns << shift >> 24);
    return sums;
#endif
}

/* Each work-item multiplies one subtile with packed dot products. */
KERNEL pearl_product(ARGUMENTS) {
    const Launch launch = describe_launch(first_nonce, count);
    const uint row = get_local_id(0) % 8, column = get_local_id(0) / 8;
    FOR_EACH_BLOCK(block) {
        const uint column_group = block.column * (BLOCK_COLUMNS / 64) + column / 4;
        __global const int8 *a = WORKSPACE(int8, A_OFFSET + (ulong)block.row * 64 * K) + row;
        __global const int16 *b = WORKSPACE(int16, B_OFFSET + (ulong)column_group * 64 * K) + column % 4;
        int16 sums[8] = { 0 };
        uint16 transcript = 0;
        for (uint step = 0; step < STEP_COUNT; step++) {
            #pragma unroll 1
            for (uint word = 0; word < RANK / 4; word++, a += 8, b += 4) {
                int rows[8];
                vstore8(*a, 0, rows);
                const int16 columns = *b;
                UNROLLED for (uint i = 0; i < 8; i++) sums[i] = add_dot_products(sums[i], rows[i], columns);
            }
            int4 folded = 0;
            UNROLLED for (uint i = 0; i < 8; i++) folded ^= sums[i].s0123 ^ sums[i].s4567 ^ sums[i].s89ab ^ sums[i].scdef;
            transcript = record_step(transcript, folded.x ^ folded.y ^ folded.z ^ folded.w);
        }
        finish_subtile(REPORT_ARGUMENTS, block, row, column, transcript);
    }
}
