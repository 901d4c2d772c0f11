/* A stage is a buffer in local memory for one slice of a block: 128 entries along k. */
#define A_STAGE_BYTES (BLOCK_ROWS * 128)
#define B_STAGE_BYTES (BLOCK_COLUMNS * 128)
#define STAGE_BYTES (A_STAGE_BYTES + B_STAGE_BYTES)
/* A stage's first barrier completes when it is loaded, and its second when all warps have read it. */
#define FULL_BARRIER(slice) (stages + STAGE_COUNT * STAGE_BYTES + 16 * ((slice) % STAGE_COUNT))
#define EMPTY_BARRIER(slice) (FULL_BARRIER(slice) + 8)

/* The position of the loads, which run STAGE_COUNT - 1 slices ahead, also into the next block. */
typedef struct {
    Block block;
    uint slice;
    bool has_block;
} Loader;

/* Starts the copy of the work-group's slice number `sequence` to its stage. */
INLINE void load_slice(Loader *loader, Launch launch, __global uint4 *state, uint stages, uint sequence) {
    if (!loader->has_block) return;
    const uint stage = stages + sequence % STAGE_COUNT * STAGE_BYTES;
    const ulong a = A_OFFSET + (ulong)(loader->block.row * (K / 128) + loader->slice) * A_STAGE_BYTES;
    const ulong b = B_OFFSET + (ulong)(loader->block.column * (K / 128) + loader->slice) * B_STAGE_BYTES;
    wait_for_phase(EMPTY_BARRIER(sequence), ~sequence / STAGE_COUNT);
    start_copies(FULL_BARRIER(sequence), stage, WORKSPACE(uchar, a), A_STAGE_BYTES, WORKSPACE(uchar, b), B_STAGE_BYTES);
    if (++loader->slice == K / 128) {
        loader->slice = 0;
        loader->has_block = find_block(launch, loader->block.index + get_num_groups(0), &loader->block);
    }
}

/* Returns the XOR of the sums of this lane's subtile. A lane holds two rows of four subtiles. */
INLINE uint fold_sums(const uint *sums, uint lane) {
    uint parts[4] = { 0, 0, 0, 0 };
    UNROLLED for (uint i = 0; i < 128; i++) parts[i / 32] ^= sums[i];
    REDUCE_PARTS(parts, lane, 4, exchange_words)
    return parts[0];
}

/* Each warpgroup multiplies 64 rows by 256 columns, and folds its sums while the others use the
   tensor cores. Warp 0 also issues the loads: a further warp would not fit in the registers. */
KERNEL pearl_product(ARGUMENTS) {
    __local uint4 storage[LOCAL_CHUNKS];
    /* The swizzle needs this alignment. */
    const uint stages = (LOCAL_ADDRESS(storage) + 1023) & ~1023u;
    const uint id = get_local_id(0), lane = id % 32, warp = get_warp_index();
    if (id < STAGE_COUNT) {
        initialize_barrier(FULL_BARRIER(id), 1);
        initialize_barrier(EMPTY_BARRIER(id), GROUP_SIZE / 32);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const Launch launch = describe_launch(first_nonce, count);
    Loader loader = { { 0, 0, 0 }, 0, false };
    loader.has_block = find_block(launch, get_group_id(0), &loader.block) && warp == 0;
    for (uint i = 0; i < STAGE_COUNT - 1; i++) load_slice(&loader, launch, state, stages, i);
    uint sequence = 0;
    FOR_EACH_BLOCK(block) {
        uint sums[128];
        UNROLLED for (uint i = 0; i < 128; i++) sums[i] = 0;
        uint16 transcript = 0;
        #pragma unroll 4
        for (uint slice = 1; slice <= K / 128; slice++, sequence++) {
            const uint stage = stages / 16 + sequence % STAGE_COUNT * (STAGE_BYTES / 16);
            wait_for_phase(FULL_BARRIER(sequence), sequence / STAGE_COUNT);
            start_product(sums, stage + warp / 4 * (64 * 128 / 16), stage + A_STAGE_BYTES / 16);
            load_slice(&loader, launch, state, stages, sequence + STAGE_COUNT - 1);
            wait_for_product(sums);
            if (lane == 0) arrive_at_barrier(EMPTY_BARRIER(sequence));
            if (slice % (RANK / 128) == 0) transcript = record_step(transcript, fold_sums(sums, lane));
        }
        finish_subtile(REPORT_ARGUMENTS, block, 2 * warp + lane / 16, lane % 16, transcript);
    }
}
