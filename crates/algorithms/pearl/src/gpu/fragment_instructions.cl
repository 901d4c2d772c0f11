/* The matrix instructions of AMD and Intel. Each multiplies a fragment of A by one of B, and gives a
   lane the sums of eight rows in one column. HAS_FRAGMENTS is defined if the device has one. */
#if !USES_EXTENSIONS
#elif defined(__GFX11__)
#define HAS_FRAGMENTS
#define LANE_COUNT 32
#define FRAGMENT_COLUMNS 16
/* The lane whose operand is row `i` of those that half `part` of the lanes accumulates. */
#define ROW_LANE(part, i) (2 * (i) + (part))
/* The operands' types, and the index of a lane's operand in its fragment. */
#define A_OPERAND int8
#define B_OPERAND int8
#define OPERAND_INDEX(lane) ((lane) % 16)
#define WMMA(a, b, sums) __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, a, true, b, sums, false)
#elif defined(__GFX12__)
#define HAS_FRAGMENTS
#define LANE_COUNT 32
#define FRAGMENT_COLUMNS 16
#define ROW_LANE(part, i) (8 * (part) + (i))
#define A_OPERAND int4
#define B_OPERAND int4
#define OPERAND_INDEX(lane) ((lane) % 16 * 2 + (lane) / 16)
#define WMMA(a, b, sums) __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, a, true, b, sums, false)
#elif defined(cl_intel_subgroup_matrix_multiply_accumulate)
#define HAS_FRAGMENTS
/* Only the chips with subgroups of eight have this extension. */
#ifdef cl_intel_subgroup_split_matrix_multiply_accumulate
#define LANE_COUNT 8
#define A_OPERAND int8
#else
#define LANE_COUNT 16
#define A_OPERAND short8
#endif
#define FRAGMENT_COLUMNS LANE_COUNT
#define B_OPERAND int8
#define OPERAND_INDEX(lane) (lane)
#endif

#ifdef WMMA
#define MULTIPLY_FRAGMENTS(a, b, sums) WMMA((a).hi, (b).hi, WMMA((a).lo, (b).lo, sums))
#define EXCHANGE_WORDS(word, lane_mask) __builtin_amdgcn_ds_swizzle(word, (lane_mask) << 10 | 0x1f)
#define SUBGROUP_ATTRIBUTES
#else
#define MULTIPLY_FRAGMENTS(a, b, sums) intel_sub_group_i8_i8_matrix_mad_k32(a, b, sums)
#define EXCHANGE_WORDS(word, lane_mask) intel_sub_group_shuffle_xor(word, lane_mask)
/* Half as many threads have twice the registers. */
#define SUBGROUP_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(LANE_COUNT), annotate("num-thread-per-eu 4")))
#endif

#define FRAGMENT_ROWS (8 * LANE_COUNT / FRAGMENT_COLUMNS)
