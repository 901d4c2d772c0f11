/* Stores `word` (four entries along k) of the eight rows from `row`.

   The matrices are stored as the registers that `mma` reads: for 64 rows and 32 entries, four
   16-byte fragments for each lane. Rows are permuted so that lane 4g + t accumulates the subtile at
   row g and column t. */
INLINE void store_words(__global uint *matrix, bool is_b, uint row, uint word, const uint *words) {
    __global uint4 *fragments = (__global uint4 *)matrix + (row / 64 * (K / 32) + word / 8) * 128 + word % 4;
    const uint upper = word / 4 % 2;
    UNROLLED for (uint i = 0; i < 8; i++) {
        const uint fragment = is_b ? row % 16 / 4 + i / 4 : i / 2;
        const uint lane_group = is_b ? row % 64 / 16 * 2 + i % 2 : row % 64 / 8;
        ((__global uint *)(fragments + 32 * fragment + 4 * lane_group))[is_b ? (i & 2) + upper : i % 2 + 2 * upper] = words[i];
    }
}
