/* Each warp multiplies 64 rows by 64 columns. The warps share their operands through the L1 cache,
   and load the next fragments while they multiply. */
KERNEL pearl_product(ARGUMENTS) {
    const Launch launch = describe_launch(first_nonce, count);
    const uint lane = get_local_id(0) % 32, warp_row = get_local_id(0) / 32 % 2, warp_column = get_local_id(0) / 64;
    FOR_EACH_BLOCK(block) {
        __global const uint4 *a = WORKSPACE(uint4, A_OFFSET + (ulong)(block.row * BLOCK_ROWS + 64 * warp_row) * K) + lane;
        __global const uint4 *b = WORKSPACE(uint4, B_OFFSET + (ulong)(block.column * BLOCK_COLUMNS + 64 * warp_column) * K) + lane;
        uint sums[128];
        UNROLLED for (uint i = 0; i < 128; i++) sums[i] = 0;
        uint16 transcript = 0;
        uint4 rows[2][4], columns[2][4];
        load_fragments(rows[0], a);
        load_fragments(columns[0], b);
        #pragma unroll 1
        for (uint slice = 1; slice <= K / 128; slice++) {
            UNROLLED for (uint part = 0; part < 4; part++) {
                /* The last load is not used. The workspace is padded for it. */
                load_fragments(rows[~part & 1], a += 128);
                load_fragments(columns[~part & 1], b += 128);
                UNROLLED for (uint i = 0; i < 32; i++) {
                    const uint4 pair = columns[part & 1][i % 8 / 2];
                    multiply_fragments(sums + 4 * i, rows[part & 1][i / 8], i % 2 ? pair.hi : pair.lo);
                }
            }
            if (slice % (RANK / 128) == 0) {
                uint folded = 0;
                UNROLLED for (uint i = 0; i < 128; i++) folded ^= sums[i];
                transcript = record_step(transcript, folded);
            }
        }
        finish_subtile(REPORT_ARGUMENTS, block, 8 * warp_row + lane / 4, 4 * warp_column + lane % 4, transcript);
    }
}
