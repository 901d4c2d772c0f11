/* Each subgroup multiplies four fragments of A by four of B. */
SUBGROUP_ATTRIBUTES KERNEL pearl_product(ARGUMENTS) {
    const Launch launch = describe_launch(first_nonce, count);
    const uint lane = get_local_id(0) % LANE_COUNT, subgroup = get_local_id(0) / LANE_COUNT;
    const uint first_row = subgroup * 4 * FRAGMENT_ROWS % BLOCK_ROWS;
    const uint first_column = subgroup * 4 * FRAGMENT_ROWS / BLOCK_ROWS * 4 * FRAGMENT_COLUMNS;
    FOR_EACH_BLOCK(block) {
        __global const uchar *a = WORKSPACE(uchar, A_OFFSET + (ulong)(block.row * BLOCK_ROWS + first_row) * K);
        __global const uchar *b = WORKSPACE(uchar, B_OFFSET + (ulong)(block.column * BLOCK_COLUMNS + first_column) * K);
        int8 sums[16] = { 0 };
        uint16 transcript = 0;
        for (uint step = 0; step < STEP_COUNT; step++) {
            #pragma unroll 1
            for (uint k = 0; k < RANK; k += 32, a += 128 * FRAGMENT_ROWS, b += 128 * FRAGMENT_COLUMNS) {
                UNROLLED for (uint i = 0; i < 16; i++) {
                    const A_OPERAND rows = ((__global const A_OPERAND *)(a + i / 4 * 32 * FRAGMENT_ROWS))[OPERAND_INDEX(lane)];
                    const B_OPERAND columns = ((__global const B_OPERAND *)(b + i % 4 * 32 * FRAGMENT_COLUMNS))[OPERAND_INDEX(lane)];
                    sums[i] = MULTIPLY_FRAGMENTS(rows, columns, sums[i]);
                }
            }
            uint parts[4] = { 0, 0, 0, 0 };
            UNROLLED for (uint i = 0; i < 16; i++) {
                const int4 halves = sums[i].lo ^ sums[i].hi;
                parts[i / 4] ^= halves.x ^ halves.y ^ halves.z ^ halves.w;
            }
            REDUCE_PARTS(parts, lane, 1, EXCHANGE_WORDS)
            transcript = record_step(transcript, parts[0]);
        }
        const uint row = (first_row + lane % 4 * FRAGMENT_ROWS) / 8 + lane / FRAGMENT_COLUMNS;
        finish_subtile(REPORT_ARGUMENTS, block, row, first_column / 16 + lane % FRAGMENT_COLUMNS / 4, transcript);
    }
}
