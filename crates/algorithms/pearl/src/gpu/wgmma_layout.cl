/* Stores `word` (four entries along k) of the eight rows from `row`.

   The matrices are stored as the images of local memory that `wgmma` reads: 128 entries of each row
   of a block, with the 128-byte swizzle. Rows are permuted so that four lanes accumulate four
   subtiles. */
INLINE void store_words(__global uint *matrix, bool is_b, uint row, uint word, const uint *words) {
    const uint block_rows = is_b ? BLOCK_COLUMNS : BLOCK_ROWS, offset = row % block_rows;
    __global uint *image = matrix + (row / block_rows * (K / 128) + word / 32) * block_rows * 32;
    UNROLLED for (uint i = 0; i < 8; i++) {
        const uint position = is_b ? offset / 64 * 64 + (offset % 16 + i) / 2 * 8 + offset % 64 / 16 * 2 + i % 2
                                   : offset / 16 * 16 + i / 4 * 8 + offset % 16 / 2 + i % 4;
        image[32 * position + (word % 32 ^ position % 8 * 4)] = words[i];
    }
}
