/* Generates the sparse factor of the noise of B and of each A. */
KERNEL pearl_index_pairs(ARGUMENTS) {
    const uint hash_count = (1 + describe_launch(first_nonce, count).matrix_count) * (K / 8);
    for (uint index = get_global_id(0); index < hash_count; index += get_global_size(0)) {
        const uint8 words = generate_noise_bytes(job, index / (K / 8), (uint2)(0, 1 + index % (K / 8)));
        const uint8 added = words % RANK;
        const uint8 subtracted = added ^ (1 + mul_hi(words, (uint8)(RANK - 1)));
        WORKSPACE(uint8, PAIRS_OFFSET)[index] = added | subtracted << 16;
    }
}
