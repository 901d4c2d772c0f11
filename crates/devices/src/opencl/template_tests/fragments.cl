/* Models of AMD's `wmma` and Intel's `matrix_mad`, after the RDNA 3 and 4 instruction set guides and
   the specification of cl_intel_subgroup_matrix_multiply_accumulate. */
#define __builtin_amdgcn_ds_swizzle(word, pattern) exchange_words(word, (pattern) >> 10)
#define intel_sub_group_shuffle_xor exchange_words
#define intel_reqd_sub_group_size(size) unused
#define annotate(text) unused

/* Publishes both operands, and evaluates `a_entry` and `b_entry` for sum `i` and each `k`. */
#define EMULATE(a, b, sums, lane_count, k_count, a_entry, b_entry) ({ \
    const uint id = get_local_id(0), own = id % lane_count; \
    __global char (*lanes)[64] = (__global char (*)[64])EXCHANGE_AREA(char) + (id - own); \
    int results[8]; \
    vstore8(sums, 0, results); \
    *(__global __typeof__((a) + (a)) *)lanes[own] = a; \
    *(__global __typeof__((b) + (b)) *)(lanes[own] + 32) = b; \
    barrier(CLK_GLOBAL_MEM_FENCE); \
    for (uint i = 0; i < 8; i++) for (uint k = 0; k < k_count; k++) results[i] += a_entry * b_entry; \
    barrier(CLK_GLOBAL_MEM_FENCE); \
    vload8(0, results); \
})
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(a_sign, a, b_sign, b, sums, clamp) \
    EMULATE(a, b, sums, 32, 16, lanes[2 * i + own / 16][k], lanes[own][32 + k])
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(a_sign, a, b_sign, b, sums, clamp) \
    EMULATE(a, b, sums, 32, 16, lanes[own / 16 * 8 + i + k / 8 * 16][k % 8], lanes[own % 16 + k / 8 * 16][32 + k % 8])
#define intel_sub_group_i8_i8_matrix_mad_k32(a, b, sums) \
    EMULATE(a, b, sums, (32 / sizeof((a).s0)), 32, \
            lanes[k / sizeof((a).s0)][i * sizeof((a).s0) + k % sizeof((a).s0)], lanes[own][32 + k])
