/* Stores `word` (four entries along k) of the eight rows from `row`.

   A subgroup multiplies four fragments of A by four of B, which are stored together for each 32
   entries. Columns are permuted so that four neighbouring lanes accumulate four subtiles. */
INLINE void store_words(__global uint *matrix, bool is_b, uint row, uint word, const uint *words) {
    const uint length = is_b ? FRAGMENT_COLUMNS : FRAGMENT_ROWS, offset = row % (4 * length);
    __global uint *fragments = matrix + (row / (4 * length) * (K / 32) + word / 8) * (32 * length);
    UNROLLED for (uint i = 0; i < 8; i++) {
        __global uint *fragment = fragments + (is_b ? i % 4 : offset / length) * (8 * length);
        if (is_b) {
            fragment[(offset + i) / 4 * 8 + word % 8] = words[i];
        } else {
#ifdef ROW_LANE
            fragment[ROW_LANE(offset / 8 % 2, i) * 8 + word % 8] = words[i];
#elif LANE_COUNT == 8
            /* Each lane holds a part of all eight rows. */
            fragment[word % 8 * 8 + i] = words[i];
#else
            ((__global ushort *)fragment)[word % 8 * 16 + i] = words[i];
            ((__global ushort *)fragment)[word % 8 * 16 + 8 + i] = words[i] >> 16;
#endif
        }
    }
}
