/* A model of `mma.m16n8k32`, after the fragment layouts in the PTX ISA. A register holds the
   workspace offset of its word instead of the word, so a lane can read those of the other lanes. */
#define load_fragments(fragments, source) { \
    const uint offset = (__global uchar *)(source) - (__global uchar *)state; \
    for (uint i = 0; i < 4; i++) (fragments)[i] = offset + 512 * i + (uint4)(0, 4, 8, 12); \
}
#define multiply_fragments(sums, a, b) emulate_mma(sums, a, b, (__global char *)state - 16 * lane, lane)

__attribute__((noinline)) void emulate_mma(uint *sums, uint4 a, uint2 b, __global char *lane0, uint lane) {
    const uint a_registers[4] = { a.x, a.y, a.z, a.w }, b_registers[2] = { b.x, b.y };
    for (uint i = 0; i < 4; i++) {
        const uint row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
        for (uint k = 0; k < 32; k++) {
            sums[i] += lane0[a_registers[row / 8 + k / 16 * 2] + 16 * (row % 8 * 4 + k % 16 / 4) + k % 4]
                * lane0[b_registers[k / 16] + 16 * (column * 4 + k % 16 / 4) + k % 4];
        }
    }
}
