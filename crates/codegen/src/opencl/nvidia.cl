static inline uint low(ulong x) { return as_uint2(x).x; }
static inline uint high(ulong x) { return as_uint2(x).y; }
static inline ulong join(uint low_half, uint high_half) { return as_ulong((uint2)(low_half, high_half)); }

/* Declares `name` as a bitwise function of three words. The truth table `table` must be a literal.
   */
#define LOGIC(name, a, b, c, table) \
    uint name; asm("lop3.b32 %0, %1, %2, %3, " #table ";" : "=r"(name) : "r"(a), "r"(b), "r"(c))

static inline uint funnel(uint low_half, uint high_half, uint bits) {
    uint shifted;
    asm("shf.l.wrap.b32 %0, %1, %2, %3;" : "=r"(shifted) : "r"(low_half), "r"(high_half), "r"(bits));
    return shifted;
}

static inline ulong rotate64(ulong x, uint bits) {
    const uint a = bits < 32 ? low(x) : high(x), b = bits < 32 ? high(x) : low(x);
    return bits == 32 ? join(a, b) : join(funnel(b, a, bits % 32), funnel(a, b, bits % 32));
}

#define settled(x) (x)
#define NO_EARLIER

static inline uint swap32(uint x) {
    uint bytes;
    asm("prmt.b32 %0, %1, 0, 0x0123;" : "=r"(bytes) : "r"(x));
    return bytes;
}

/* An addition on the multiplier, which runs in parallel with the logic unit. The compiler cannot
   prove that the factor is 1. */
#define ADD_BY_PRODUCT(a, b) multiply_add(a, 1 + (count >> 31), b)

static inline uint multiply_add(uint a, uint b, uint c) {
    uint sum;
    asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(c));
    return sum;
}

/* A rotation on the multiplier. If an XOR follows, the two XORs fuse into one instruction. */
static inline uint rotate_by_product(uint x, uint bits) {
    ulong product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(x), "r"(1u << bits));
    return low(product) ^ high(product);
}

/* Compile time is quadratic in the number of loads in a basic block, so table loads are inline
   assembly, which the compiler does not analyze. Each depends on this address, so none can move
   above the barrier. */
static inline uint address_when_filled(__local ulong *tables) {
    uint address;
    asm volatile("mov.u32 %0, %1;" : "=r"(address) : "r"((uint)(size_t)tables) : "memory");
    return address;
}

static inline uint read_uint(uint address) {
    uint entry;
    asm("ld.shared.u32 %0, [%1];" : "=r"(entry) : "r"(address));
    return entry;
}

static inline ulong read_ulong(uint address) {
    ulong entry;
    asm("ld.shared.u64 %0, [%1];" : "=l"(entry) : "r"(address));
    return entry;
}

/* To save registers, the compiler would issue a load late and wait for it early. It moves no
   instruction across a branch to a fence, even one that is never taken, unless the memory is known
   to be constant. */
#define PIN if (groups_per_buffer == 0) mem_fence(CLK_LOCAL_MEM_FENCE);

static inline uint4 read_now(__global const uint4 *address) {
    uint4 piece;
    asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w) : "l"(address) : "memory");
    return piece;
}

/* Declares an L2 cache policy that keeps the first `bytes` from `start`, and evicts the rest of 1
   GiB first. Requires compute capability 8. */
#define KEEP_CACHED(policy, start, bytes) ulong policy; \
    asm("createpolicy.range.global.L2::evict_last.L2::evict_first.b64 %0, [%1], " #bytes ", 1073741824;" \
        : "=l"(policy) : "l"(start))

static inline uint4 read_under(ulong policy, __global const uint4 *address) {
    uint4 piece;
    asm("ld.global.nc.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
        : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w) : "l"(address), "l"(policy));
    return piece;
}

/* The dot product of the halves of `shorts` and the lower or upper two of `bytes`, plus `addend`.
   It computes an address without the logic unit. Requires compute capability 6.1. */
#define DOT_PRODUCT(name, which) static inline uint name(uint shorts, uint bytes, uint addend) { \
    uint sum; \
    asm("dp2a." which ".u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(shorts), "r"(bytes), "r"(addend)); \
    return sum; \
}
DOT_PRODUCT(dot_low, "lo")
DOT_PRODUCT(dot_high, "hi")

static inline void sync_warp(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

static inline uint from_lane(uint x, uint lane) {
    uint theirs;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(theirs) : "r"(x), "r"(lane));
    return theirs;
}

/* Shuffles within a subgroup of four adjacent lanes. `member` is the source lane, modulo 4. */
static inline uint from_member(uint x, uint member) {
    uint theirs;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 0x1c1f, 0xffffffff;" : "=r"(theirs) : "r"(x), "r"(member));
    return theirs;
}

/* Shuffles within a subgroup of sixteen adjacent lanes. `member` is the source lane, modulo 16. */
static inline uint from_teammate(uint x, uint member) {
    uint theirs;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 0x101f, 0xffffffff;" : "=r"(theirs) : "r"(x), "r"(member));
    return theirs;
}
#define ASK(x, member) from_teammate(x, member)

static inline uint share(uint a, uint b, uint c, uint d) {
    const uint member = get_local_id(0);
    return member & 2 ? (member & 1 ? d : c) : (member & 1 ? b : a);
}

#define announce_row(mine, tile)
#define row_of(lane, mine, tile) from_lane(mine, lane)

/* The store that corresponds to LOAD_ROWS. */
static inline void store_rows(const uint4 *row, __global uint4 *memory, uint mine, __local uint4 *tile) {
    const uint lane = get_local_id(0) % 32;
    sync_warp();
    #pragma unroll
    for (uint i = 0; i < 8; i++) tile[9 * lane + i] = row[i];
    sync_warp();
    #pragma unroll
    for (uint i = 0; i < 8; i++)
        memory[from_lane(mine, 4 * i + lane / 8) + lane % 8] = tile[9 * (4 * i + lane / 8) + lane % 8];
}
