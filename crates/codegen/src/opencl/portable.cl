static inline uint low(ulong x) { return (uint)x; }
static inline uint high(ulong x) { return (uint)(x >> 32); }
static inline ulong join(uint low_half, uint high_half) { return upsample(high_half, low_half); }
static inline ulong rotate64(ulong x, uint bits) { return rotate(x, (ulong)bits); }
static inline uint swap32(uint x) { return rotate(x & 0x00ff00ffu, 24u) | rotate(x & 0xff00ff00u, 8u); }

#define address_when_filled(tables) 0
#define read_uint(address) (*(__local uint *)((__local char *)slabs + (address)))
#define read_ulong(address) (*(__local ulong *)((__local char *)slabs + (address)))

/* AMD's compiler schedules so many instructions early that it spills registers. These optimization
   and scheduling barriers prevent that. */
#ifdef __AMDGCN__
static inline uint settled(uint x) { __asm__ volatile("" : "+v"(x)); return x; }
#if __has_builtin(__builtin_amdgcn_sched_barrier)
#define NO_EARLIER __builtin_amdgcn_sched_barrier(0);
#endif
#else
#define settled(x) (x)
#endif
#ifndef NO_EARLIER
#define NO_EARLIER
#endif

/* No warp size is assumed, so these synchronize the whole work-group, and lanes exchange data
   through local memory. */
#define sync_warp() barrier(CLK_LOCAL_MEM_FENCE)
#define announce_row(mine, tile) tile[9 * place + 8].x = mine; sync_warp()
#define row_of(lane, mine, tile) tile[9 * (lane) + 8].x

static inline uint from_teammate(uint x, uint member, __local uint *words) {
    const uint id = get_local_id(0);
    sync_warp();
    words[id] = x;
    sync_warp();
    return words[id - id % 16 + member % 16];
}
#define ASK(x, member) from_teammate(x, member, asked)
