/* Returns the index in its matrix of a packed row or column, or ~0 for padding. */
INLINE uint unpack_index(bool is_b, uint packed_index) {
    const uint progressions[2][6] = { { ROW_PATTERN }, { COLUMN_PATTERN } };
    const uint packed_length = is_b ? 16 * COLUMN_SUBTILES : 8 * ROW_SUBTILES;
    uint tile = packed_index / packed_length, element = packed_index % packed_length, index = 0, period = 1;
    if (tile >= (is_b ? COLUMN_TILES : ROW_TILES) || element >= (is_b ? TILE_COLUMNS : TILE_ROWS)) return ~0u;
    UNROLLED for (uint i = 0; i < 6; i += 2) {
        const uint stride_factor = progressions[is_b][i], length = progressions[is_b][i + 1];
        index += (tile % stride_factor + element % length * stride_factor) * period;
        tile /= stride_factor;
        element /= length;
        period *= stride_factor * length;
    }
    return index + tile * period;
}

/* Returns four entries of a row, before noise is added. */
INLINE uint read_signal(__constant uint *job, __global uint4 *state, bool is_b, uint entry, uint row, uint word) {
    if (!is_b && row == 0 && word < JOB_ENTRY_WORDS - 8) return JOB_ENTRY(entry)[8 + word];
#if HAS_STORED_SIGNALS
    return WORKSPACE(uint, is_b ? B_SIGNAL_OFFSET : A_SIGNAL_OFFSET)[row * (SIGNAL_ROW_BYTES / 4) + word];
#else
    return (uchar)(is_b ? B_FILL : A_FILL) * 0x01010101u;
#endif
}

/* Writes the noised rows of job entry `entry`, from `first_row`, in the product's layout. */
INLINE void store_noised_rows(__constant uint *job, __global uint4 *state, bool is_b, uint entry, uint first_row,
                       __local const uchar *factors) {
    __global uint *target = WORKSPACE(uint, is_b ? B_OFFSET : A_OFFSET + (ulong)(entry - 1) * PACKED_M * K);
    for (uint word = get_local_id(0); word < K / 4; word += GROUP_SIZE) {
        const uint4 pairs = WORKSPACE(uint4, PAIRS_OFFSET)[entry * (K / 4) + word];
        const uint4 added = pairs & 0xffff, subtracted = pairs >> 16;
        for (uint base = 0; base < NOISE_ROWS; base += 8) {
            uint words[8];
            UNROLLED for (uint i = 0; i < 8; i++) {
                __local const uchar *factor = factors + (base + i) * RANK;
                /* With a bias of 0x80, each byte of the sum is from 1 to 255, so none borrows. */
                #define DIFFERENCE(s) ((uint)factor[added.s] - factor[subtracted.s])
                const uint noise = DIFFERENCE(x) + (DIFFERENCE(y) << 8) + (DIFFERENCE(z) << 16) + (DIFFERENCE(w) << 24);
                const uint row = unpack_index(is_b, first_row + base + i);
                words[i] = row == ~0u ? 0
                    : ((read_signal(job, state, is_b, entry, row, word) ^ 0x80808080) + noise) ^ 0x80808080;
            }
            store_words(target, is_b, first_row + base, word, words);
        }
    }
}

/* Adds the noise to B and to each A. A work-group takes NOISE_ROWS rows at a time. Rows of B are
   tagged with their seed, and kept for later launches of the job. */
KERNEL pearl_noise(ARGUMENTS) {
    __local uint8 factors[FACTOR_HASHES];
    const Launch launch = describe_launch(first_nonce, count);
    const uint row_count = PACKED_N + launch.matrix_count * PACKED_M;
    for (uint start = get_group_id(0) * NOISE_ROWS; start < row_count; start += get_num_groups(0) * NOISE_ROWS) {
        const bool is_b = start < PACKED_N;
        const uint entry = is_b ? 0 : 1 + (start - PACKED_N) / PACKED_M;
        const uint first_row = is_b ? start : (start - PACKED_N) % PACKED_M;
        __global uint8 *tag = WORKSPACE(uint8, TAGS_OFFSET) + (is_b ? start / NOISE_ROWS : 0);
        const bool is_needed = !is_b || (any(*tag != vload8(0, job))
            && (launch.matrix_count > 1 || uses_columns(launch, 0, start / BLOCK_COLUMNS)));
        for (uint i = get_local_id(0); is_needed && i < FACTOR_HASHES; i += GROUP_SIZE) {
            const uint counter = 1 + unpack_index(is_b, first_row + i / (RANK / 32)) * (RANK / 32) + i % (RANK / 32);
            factors[i] = generate_noise_bytes(job, entry, (uint2)(counter, 0)) & 0x3f3f3f3f;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (!is_b) {
            store_noised_rows(job, state, false, entry, first_row, (__local uchar *)factors);
        } else if (is_needed) {
            store_noised_rows(job, state, true, 0, first_row, (__local uchar *)factors);
            if (get_local_id(0) == 0) *tag = vload8(0, job);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
