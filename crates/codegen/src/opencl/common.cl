#define ARGUMENTS \
    __constant uint *job, uint first_nonce, uint count, uint threshold, \
    __global uint4 *state, __global uint *results, uint groups_per_buffer, \
    __global char *scratch0, __global char *scratch1, \
    __global char *scratch2, __global char *scratch3

/* The state buffer holds the first 16-byte chunk of every digest, then the second, and so on. After
   those, each branch arm has a list of the lanes that take it. Its length is a counter in
   `results`. */
#define STATE(piece) state[(ulong)(piece) * count + lane]
#define LIST(pieces, side) ((__global uint *)state + (4ul * (pieces) + (side)) * count)
#define LIST_LENGTH(side) results[1 + (side)]
/* When the outputs are dataset entries, `threshold` is the nonce of the buffer's first entry. */
#define ENTRY(pieces, piece) state[(ulong)(first_nonce + lane - threshold) * (pieces) + (piece)]

#define SCRATCH_BUFFER(n) ((n) == 0 ? scratch0 : (n) == 1 ? scratch1 : (n) == 2 ? scratch2 : scratch3)
#define GROUP_SCRATCH(bytes) \
    (SCRATCH_BUFFER(get_group_id(0) / groups_per_buffer) + get_group_id(0) % groups_per_buffer * (bytes))

/* Returns 4 * sqrt(x). Not every device has doubles, so this is a float square root and one Newton
   iteration. */
static inline ulong four_roots(ulong x) {
    const float estimate = 4 * sqrt((float)x);
    const ulong root = (ulong)estimate;
    return root + (long)rint((float)as_long(16 * x - root * root) / (2 * estimate));
}

/* A warp cooperatively loads a 128-byte row for each of its lanes, eight lanes per row, so that
   every memory request is a whole cache line. The rows are staged in `tile`, with a stride of nine
   16-byte chunks to avoid bank conflicts. `mine` is the chunk index of this lane's row, and
   `piece_at` is the expression that loads the chunk with index `piece`. */
#define LOAD_ROWS(row, piece_at, mine, tile) { \
    const uint place = id % 32; \
    uint4 pieces[8]; \
    announce_row(mine, tile); \
    _Pragma("unroll") for (uint i = 0; i < 8; i++) { \
        const uint piece = row_of(4 * i + place / 8, mine, tile) + place % 8; \
        pieces[i] = piece_at; \
    } \
    sync_warp(); \
    _Pragma("unroll") for (uint i = 0; i < 8; i++) tile[9 * (4 * i + place / 8) + place % 8] = pieces[i]; \
    sync_warp(); \
    _Pragma("unroll") for (uint i = 0; i < 8; i++) (row)[i] = tile[9 * place + i]; \
}
