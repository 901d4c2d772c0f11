/* A model of `wgmma`, bulk copies and `mbarrier`, after the PTX ISA. Local memory is host memory at
   ARENA, and every operation completes at once. A wait that would block corrupts the sums. */
#define LOCAL_ADDRESS(pointer) 16u
#define WOULD_BLOCK *AT(uint, 0)

uint get_warp_index(void) { return get_local_id(0) / 32; }

void initialize_barrier(uint address, uint arrival_count) { *AT(uint2, address) = (uint2)(0, arrival_count); }
void arrive_at_barrier(uint address) { atomic_inc(AT(uint, address)); }

void wait_for_phase(uint address, uint phase) {
    if ((AT(uint, address)[0] / AT(uint, address)[1] & 1) == (phase & 1)) WOULD_BLOCK = 1;
}

void start_copies(uint barrier_address, uint target, __global uchar *a, uint a_bytes, __global uchar *b, uint b_bytes) {
    if (get_local_id(0) % 32 != 0) return;
    for (uint i = 0; i < a_bytes + b_bytes; i++) AT(uchar, target)[i] = i < a_bytes ? a[i] : b[i - a_bytes];
    arrive_at_barrier(barrier_address);
}

/* The 128-byte swizzle XORs bits 7 to 9 of an address into bits 4 to 6. */
int16 read_entries(uint address) { return convert_int16(*AT(char16, address ^ (address >> 3 & 0x70))); }

__attribute__((noinline)) void start_product(uint *sums, uint a, uint b) {
    const uint id = get_local_id(0) % 128;
    for (uint i = 0; i < 128; i++) {
        const uint row = id / 32 * 16 + id % 32 / 4 + i / 2 % 2 * 8, column = i / 4 * 8 + id % 4 * 2 + i % 2;
        int16 products = 0;
        for (uint k = 0; k < 128; k += 16) {
            products += read_entries(16 * a + 128 * row + k) * read_entries(16 * b + 128 * column + k);
        }
        const int4 parts = products.s0123 + products.s4567 + products.s89ab + products.scdef;
        sums[i] += parts.x + parts.y + parts.z + parts.w + WOULD_BLOCK;
    }
}

#define wait_for_product(sums) barrier(CLK_GLOBAL_MEM_FENCE)
