/* PoCL warns of each wide vector that a function takes, although all are inlined. */
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"

/* The kernels multiply subtiles of 8 rows by 16 columns. The rows of each tile are packed into
   consecutive subtiles, and padded with zeros; so are its columns. */
#define ROW_SUBTILES ((TILE_ROWS + 7) / 8)
#define COLUMN_SUBTILES ((TILE_COLUMNS + 15) / 16)
#define ROW_BLOCKS (PACKED_M / BLOCK_ROWS)
#define COLUMN_BLOCKS (PACKED_N / BLOCK_COLUMNS)
#define TILES_PER_MATRIX ((uint)ROW_TILES * COLUMN_TILES)
#define STEP_COUNT (K / RANK)

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define WORKSPACE(type, offset) ((__global type *)((__global uchar *)state + (offset)))

/* The job buffer has an entry for B, then one for each A of the launch: the noise seed, and A's
   counter entries. */
#define JOB_ENTRY(index) (job + JOB_ENTRY_WORDS * (index))

INLINE uint8 hash_block(__constant uint *key, uint16 block) {
    return hash_words(vload4(0, key), vload4(1, key), block.s0123, block.s4567, block.s89ab, block.scdef);
}

/* Returns 32 bytes of the noise stream that `counters` selects. */
INLINE uint8 generate_noise_bytes(__constant uint *job, uint entry, uint2 counters) {
    const uint2 label = entry == 0 ? (uint2)(B_LABEL) : (uint2)(A_LABEL);
    return hash_block(JOB_ENTRY(entry), (uint16)(counters, 0, 0, (uint4)0, label, 0, 0, (uint4)0));
}

/* A strip is all tiles of one matrix that share their columns, and has consecutive nonces. Strips
   and matrices are counted from the start of the launch's first matrix. */
typedef struct {
    uint first_nonce, nonce_count, first_strip, last_strip, matrix_count;
} Launch;

INLINE Launch describe_launch(uint first_nonce, uint count) {
    const uint skipped_strips = first_nonce / TILES_PER_MATRIX * COLUMN_TILES;
    const uint last_strip = (first_nonce + count - 1) / ROW_TILES - skipped_strips;
    const Launch launch = {
        first_nonce, count, first_nonce / ROW_TILES - skipped_strips, last_strip, last_strip / COLUMN_TILES + 1
    };
    return launch;
}

/* Whether the launch has a nonce in a block of the packed columns of `matrix`. */
INLINE bool uses_columns(Launch launch, uint matrix, uint column_block) {
    const uint first_tile = column_block * BLOCK_COLUMNS / (16 * COLUMN_SUBTILES);
    const uint last_tile = (column_block * BLOCK_COLUMNS + BLOCK_COLUMNS - 1) / (16 * COLUMN_SUBTILES);
    return matrix * COLUMN_TILES + first_tile <= launch.last_strip
        && matrix * COLUMN_TILES + last_tile >= launch.first_strip;
}

/* The part of the product that one work-group computes at a time. Rows run through all matrices. */
typedef struct {
    uint index, row, column;
} Block;

/* Advances `block` to the first one from `index` that belongs to this work-group and to the launch.
   Blocks are ordered by bands of rows, which stay in the cache while B passes through it. */
INLINE bool find_block(Launch launch, uint index, Block *block) {
    const uint row_count = launch.matrix_count * ROW_BLOCKS;
    for (block->index = index; block->index < row_count * COLUMN_BLOCKS; block->index += get_num_groups(0)) {
        const uint first_row = block->index / (BAND_BLOCKS * COLUMN_BLOCKS) * BAND_BLOCKS;
        const uint offset = block->index % (BAND_BLOCKS * COLUMN_BLOCKS);
        const uint height = min((uint)BAND_BLOCKS, row_count - first_row);
        block->row = first_row + offset % height;
        block->column = offset / height;
        if (uses_columns(launch, block->row / ROW_BLOCKS, block->column)) return true;
    }
    return false;
}

#define FOR_EACH_BLOCK(block) \
    for (Block block = { get_group_id(0), 0, 0 }; find_block(launch, block.index, &block); block.index += get_num_groups(0))

/* Four lanes, whose indices differ in the bits `bit` and 2 * `bit`, each hold a part of four words.
   Leaves word i in `parts[0]` of the i-th of them. */
#define REDUCE_PAIR(parts, i, distance, lane, bit, exchange) { \
    const uint first = parts[i], second = parts[i + distance]; \
    parts[i] = (lane & bit ? second : first) ^ exchange(lane & bit ? first : second, bit); \
}
#define REDUCE_PARTS(parts, lane, bit, exchange) \
    REDUCE_PAIR(parts, 0, 2, lane, 2 * bit, exchange) \
    REDUCE_PAIR(parts, 1, 2, lane, 2 * bit, exchange) \
    REDUCE_PAIR(parts, 0, 1, lane, bit, exchange)

/* A transcript is a shift register, so that no word needs a variable index. */
INLINE uint16 record_step(uint16 transcript, uint sums_xor) {
    const uint word = rotate(transcript.s0, (uint)TRANSCRIPT_ROTATION) ^ sums_xor;
    return (uint16)(transcript.s12345678, transcript.s9abc, transcript.sde, transcript.sf, word);
}

#define REPORT_ARGUMENTS launch, job, threshold, state, results
#define REPORT_PARAMETERS \
    Launch launch, __constant uint *job, uint threshold, __global uint4 *state, __global uint *results

/* Hashes the transcript of a tile, and reports its nonce if that is a solution of the launch. */
INLINE void report_tile(REPORT_PARAMETERS, uint matrix, uint row_tile, uint column_tile, uint16 transcript) {
    const uint8 digest = hash_block(JOB_ENTRY(1 + matrix), transcript.TRANSCRIPT_ORDER);
    if (!OUTPUTS_DIGEST && digest.s7 > threshold) return;
    const ulong offset = ((ulong)matrix * COLUMN_TILES + column_tile) * ROW_TILES + row_tile
        - launch.first_nonce % TILES_PER_MATRIX;
    if (offset >= launch.nonce_count || row_tile >= ROW_TILES || column_tile >= COLUMN_TILES) return;
#if OUTPUTS_DIGEST
    vstore8(digest, 0, WORKSPACE(uint, 0));
#else
    REPORT_SOLUTION(launch.first_nonce + (uint)offset)
#endif
}

#define SUBTILE_TRANSCRIPT(row, column) \
    WORKSPACE(uint16, TRANSCRIPTS_OFFSET)[(ulong)(row) * (PACKED_N / 16) + (column)]

/* Takes the transcript of the subtile at `row` and `column` of `block`. */
INLINE void finish_subtile(REPORT_PARAMETERS, Block block, uint row, uint column, uint16 transcript) {
    row += block.row * (BLOCK_ROWS / 8);
    column += block.column * (BLOCK_COLUMNS / 16);
#if ROW_SUBTILES * COLUMN_SUBTILES == 1
    report_tile(REPORT_ARGUMENTS, block.row / ROW_BLOCKS, row % (PACKED_M / 8), column, transcript);
#else
    SUBTILE_TRANSCRIPT(row, column) = transcript;
#endif
}
