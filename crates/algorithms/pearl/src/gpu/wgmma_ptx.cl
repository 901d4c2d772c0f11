/* Marks an instruction that the host enables once the program targets sm_90a. */
#define SM90A "//sm_90a "

#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))

/* After a reduction the compiler knows that the index is uniform in the warp. */
INLINE uint get_warp_index(void) {
    uint index;
    asm volatile("redux.sync.min.u32 %0, %1, -1;" : "=r"(index) : "r"((uint)get_local_id(0) / 32));
    return index;
}

INLINE uint exchange_words(uint word, uint lane_mask) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane_mask));
    return word;
}

INLINE void initialize_barrier(uint address, uint arrival_count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;\nfence.proxy.async;" :: "r"(address), "r"(arrival_count) : "memory");
}

INLINE void arrive_at_barrier(uint address) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(address) : "memory");
}

/* Waits until the barrier's current phase has another parity than `phase`. */
INLINE void wait_for_phase(uint address, uint phase) {
    asm volatile("{\n.reg .pred done;\n"
                 "RETRY: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra RETRY;\n}" :: "r"(address), "r"(phase & 1) : "memory");
}

/* One lane of the calling warp starts to copy `a` and then `b` to `target`. The barrier's phase
   completes with both copies. */
INLINE void start_copies(uint barrier_address, uint target, __global uchar *a, uint a_bytes, __global uchar *b, uint b_bytes) {
    asm volatile("{\n.reg .pred elected;\nelect.sync _|elected, -1;\n"
                 "@elected mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;\n"
                 "@elected cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3], %4, [%0];\n"
                 "@elected cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%5], [%6], %7, [%0];\n}"
                 :: "r"(barrier_address), "r"(a_bytes + b_bytes), "r"(target), "l"(a), "r"(a_bytes),
                    "r"(target + a_bytes), "l"(b), "r"(b_bytes) : "memory");
}

/* Starts to add the product of 64 rows and 256 columns of 128 entries to a warpgroup's sums. `a` and
   `b` are local addresses in 16-byte units. */
INLINE void start_product(uint *sums, uint a, uint b) {
    asm volatile(SM90A "wgmma.fence.sync.aligned;" : SUM_OPERANDS :: "memory");
    UNROLLED for (uint i = 0; i < 4; i++) {
        /* A descriptor has a leading stride of 1, 1024 bytes for 8 rows, and the 128-byte swizzle. */
        const uint offset = (1 << 16) + 2 * i;
        asm volatile("{\n.reg .b64 a, b;\nmov.b64 a, {%128, 0x40000040};\nmov.b64 b, {%129, 0x40000040};\n"
                     SM90A "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" SUM_REGISTERS "}, a, b, 1;\n}"
                     : SUM_OPERANDS : "r"(a + offset), "r"(b + offset));
    }
    asm volatile(SM90A "wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void wait_for_product(uint *sums) {
    asm volatile(SM90A "wgmma.wait_group.sync.aligned 0;" : SUM_OPERANDS :: "memory");
}
