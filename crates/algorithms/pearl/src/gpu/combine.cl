/* Finishes the tiles that span several subtiles. A transcript is linear under XOR. */
KERNEL pearl_combine(ARGUMENTS) {
    const Launch launch = describe_launch(first_nonce, count);
    for (uint offset = get_global_id(0); offset < count; offset += get_global_size(0)) {
        const uint nonce = first_nonce + offset;
        const uint matrix = nonce / TILES_PER_MATRIX - first_nonce / TILES_PER_MATRIX;
        const uint row_tile = nonce % ROW_TILES, column_tile = nonce / ROW_TILES % COLUMN_TILES;
        const uint first_row = matrix * (PACKED_M / 8) + row_tile * ROW_SUBTILES;
        uint16 transcript = 0;
        for (uint i = 0; i < ROW_SUBTILES * COLUMN_SUBTILES; i++) {
            transcript ^= SUBTILE_TRANSCRIPT(first_row + i % ROW_SUBTILES, column_tile * COLUMN_SUBTILES + i / ROW_SUBTILES);
        }
        report_tile(REPORT_ARGUMENTS, matrix, row_tile, column_tile, transcript);
    }
}
