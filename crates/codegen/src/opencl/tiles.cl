
/* A tile is two A operands of mma.m16n8k32. Lane 4 * g + t of a warp holds element t of the hashes
   of lanes 4 * g to 4 * g + 3: the low words of two hashes, their high words, then the same for the
   other two. Requires compute capability 8. */

/* One lane's addresses in its warp's buffer. That has a plane for low words and one for high words,
   each of four 8 x 16-byte matrices with a stride of 160 bytes, which avoids bank conflicts. */
typedef struct { uint store_address, load_address; } Exchange;

/* Copies `bytes` of map operands to local memory, and declares this lane's addresses. */
#define SET_UP_TILES(bytes) \
    __local ulong tile_memory[(bytes + GROUP_SIZE / 32 * EXCHANGE_BYTES) / 8] __attribute__((aligned(16))); \
    for (uint i = id; i < bytes / 8; i += GROUP_SIZE) tile_memory[i] = map_operands[i]; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    const uint tile_address = address_when_filled(tile_memory); \
    const uint matrix_address = tile_address + id % 32 * 16, offset_address = tile_address + id % 4 * 16; \
    const uint buffer_address = tile_address + bytes + id / 32 * EXCHANGE_BYTES; \
    const Exchange exchange = {buffer_address + id % 4 * 160 + id / 4 % 8 * 16, \
        buffer_address + id / 16 % 2 * 640 + id / 8 % 2 * 160 + id % 8 * 16};

static inline uint4 load_matrices(uint address) {
    uint a, b, c, d;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address) : "memory");
    return (uint4)(a, b, c, d);
}

/* Loads the stored 4 x 4 words of each plane and each four lanes, transposed. */
static inline uint8 load_transposed(Exchange exchange) {
    sync_warp();
    const uint4 first = load_matrices(exchange.load_address);
    return (uint8)(first, load_matrices(exchange.load_address + 320));
}

static inline void store_four_words(uint address, uint a, uint b, uint c, uint d) {
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" :: "r"(address), "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
}

static inline void store_two_words(uint address, uint a, uint b) {
    asm volatile("st.shared.v2.u32 [%0], {%1, %2};" :: "r"(address), "r"(a), "r"(b) : "memory");
}

static inline uint8 pack_tile(Exchange exchange, ulong a, ulong b, ulong c, ulong d) {
    sync_warp();
    store_four_words(exchange.store_address, low(a), low(b), low(c), low(d));
    store_four_words(exchange.store_address + 640, high(a), high(b), high(c), high(d));
    return load_transposed(exchange);
}

/* It stores pairs, because those are in adjacent registers already. */
static inline ulong4 unpack_tile(Exchange exchange, uint8 tile) {
    sync_warp();
    store_two_words(exchange.store_address, tile.s0, tile.s1);
    store_two_words(exchange.store_address + 640, tile.s2, tile.s3);
    store_two_words(exchange.store_address + 8, tile.s4, tile.s5);
    store_two_words(exchange.store_address + 648, tile.s6, tile.s7);
    const uint8 words = load_transposed(exchange);
    return (ulong4)(join(words.s0, words.s2), join(words.s1, words.s3), join(words.s4, words.s6), join(words.s5, words.s7));
}

/* Volatile, since the compiler would otherwise hoist every operand out of the loop over nonces. */
static inline uint4 load_operands(uint address) {
    uint a, b, c, d;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address));
    return (uint4)(a, b, c, d);
}

/* The accumulators of one instruction, for each half of a tile: two sums of each of four hashes. */
static inline uint8 load_sum_pairs(uint address) {
    const uint4 sums = load_operands(address);
    return (uint8)(sums, sums);
}

typedef struct { uint8 first, second, third, fourth; } Sums;

static inline Sums load_sums(uint address) {
    const Sums sums = {load_sum_pairs(address), load_sum_pairs(address + 64), load_sum_pairs(address + 128),
        load_sum_pairs(address + 192)};
    return sums;
}

static inline uint4 multiply_bytes(uint4 sums, uint4 inputs, uint2 coefficients) {
    uint a = sums.x, b = sums.y, c = sums.z, d = sums.w;
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9},"
        "{%0, %1, %2, %3};" : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
        : "r"(inputs.x), "r"(inputs.y), "r"(inputs.z), "r"(inputs.w), "r"(coefficients.x), "r"(coefficients.y));
    return (uint4)(a, b, c, d);
}

static inline uint8 multiply_tile(uint8 sums, uint8 tile, uint2 coefficients) {
    return (uint8)(multiply_bytes(sums.lo, tile.lo, coefficients), multiply_bytes(sums.hi, tile.hi, coefficients));
}

static inline Sums accumulate_tile(Sums sums, uint8 tile, uint address) {
    const uint4 lower = load_operands(address), upper = load_operands(address + 512);
    const Sums result = {multiply_tile(sums.first, tile, lower.lo), multiply_tile(sums.second, tile, lower.hi),
        multiply_tile(sums.third, tile, upper.lo), multiply_tile(sums.fourth, tile, upper.hi)};
    return result;
}

/* Returns sums.x + 256 * sums.y, for sums.y < 2^24. A rotation keeps it off the multiplier. */
static inline uint merge_sums(uint2 sums) { return sums.x + funnel(sums.y, sums.y, 8); }

#define RECOMBINE(sums, pair) field_recombine(merge_sums(sums.first.pair), merge_sums(sums.second.pair), \
    merge_sums(sums.third.pair), merge_sums(sums.fourth.pair))

static inline uint8 recombine_sums(Sums sums) {
    const ulong a = RECOMBINE(sums, s01), b = RECOMBINE(sums, s23), c = RECOMBINE(sums, s45), d = RECOMBINE(sums, s67);
    return (uint8)(low(a), low(b), high(a), high(b), low(c), low(d), high(c), high(d));
}
