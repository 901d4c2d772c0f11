/* Stores `word` (four entries along k) of the eight rows from `row`. The words of 64 rows are
   interleaved, so that neighbouring work-items read neighbouring addresses. */
INLINE void store_words(__global uint *matrix, bool is_b, uint row, uint word, const uint *words) {
    ((__global uint8 *)matrix)[(row / 64 * (K / 4) + word) * 8 + row % 64 / 8] = vload8(0, words);
}
