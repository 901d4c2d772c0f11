/* Microbenchmarks that each saturate one resource of a device. The host defines STEPS_PER_ROUND and READS_PER_ROUND.
   The seed and the round count are arguments, so the compiler cannot constant-fold the result. */

#define PROBE(name) __kernel void name(__global uint4 *memory, uint line_count, uint round_count, uint seed)
#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)
#define ROUNDS _Pragma("unroll 1") for (uint round = 0; round < round_count; round++)
/* Prevents dead-code elimination: the store almost never executes, but depends on the result. */
#define CONSUME(result) if ((result) == seed) memory[0].x = seed

#define CHUNKS_PER_LINE 8
#define CHAIN_COUNT 8

static inline uint mix_bits(uint x) {
    x *= 0x9e3779b1u;
    return (x ^ x >> 15) * 0x2c1b3c6du;
}

/* A step is two logic instructions, two multiply-adds, or all four. Independent dependency chains
   hide the latency, and every word is used at least twice, so that no two instructions can fuse. */
static inline uint run_arithmetic(bool logic, bool multiply, uint round_count, uint seed) {
    uint x[CHAIN_COUNT], y[CHAIN_COUNT], result = 0;
    UNROLLED(i, CHAIN_COUNT) x[i] = y[i] = mix_bits(seed + CHAIN_COUNT * get_global_id(0) + i);
    ROUNDS UNROLLED(step, STEPS_PER_ROUND) {
        const uint i = step % CHAIN_COUNT, j = 2 * step % CHAIN_COUNT;
        if (logic) x[i] = rotate(x[i], 7u) ^ x[(i + 1) % CHAIN_COUNT];
        if (multiply) UNROLLED(k, 2) y[j + k] = y[j + k] * y[(j + k + 1) % CHAIN_COUNT] + y[(j + k + 2) % CHAIN_COUNT];
    }
    UNROLLED(i, CHAIN_COUNT) result += x[i] + y[i];
    return result;
}

PROBE(logic) { CONSUME(run_arithmetic(true, false, round_count, seed)); }
PROBE(multiplications) { CONSUME(run_arithmetic(false, true, round_count, seed)); }
PROBE(both) { CONSUME(run_arithmetic(true, true, round_count, seed)); }

/* Adjacent work-items read adjacent banks. One work-item's reads are too far apart to vectorise. */
PROBE(local_words) {
    __local uint table[STEPS_PER_ROUND][32];
    const uint id = get_local_id(0);
    for (uint i = id; i < STEPS_PER_ROUND * 32; i += get_local_size(0)) table[i / 32][i % 32] = mix_bits(seed + i);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint result = 0;
    ROUNDS UNROLLED(step, STEPS_PER_ROUND) result ^= table[step][(id + round) % 32];
    CONSUME(result);
}

/* Initialises the buffer, since unwritten memory may be mapped to a single zero page. */
PROBE(fill) {
    for (uint i = get_global_id(0); i < CHUNKS_PER_LINE * line_count; i += get_global_size(0))
        memory[i] = mix_bits(seed + i) * (uint4)(1, 3, 5, 7);
}

/* `items_per_line` work-items read adjacent 16-byte chunks of a random line. Reads are independent. */
static inline uint read_lines(uint items_per_line, __global const uint4 *memory, uint line_count, uint round_count, uint seed) {
    const uint item = get_global_id(0), items = get_global_size(0);
    uint4 result = 0;
    ROUNDS UNROLLED(read, READS_PER_ROUND) {
        const uint random = mix_bits(seed + (READS_PER_ROUND * round + read) * items + item / items_per_line);
        result ^= memory[CHUNKS_PER_LINE * mul_hi(random, line_count) + item % CHUNKS_PER_LINE];
    }
    return result.x ^ result.y ^ result.z ^ result.w;
}

PROBE(device_bytes) { CONSUME(read_lines(CHUNKS_PER_LINE, memory, line_count, round_count, seed)); }
PROBE(scattered_accesses) { CONSUME(read_lines(1, memory, line_count, round_count, seed)); }
