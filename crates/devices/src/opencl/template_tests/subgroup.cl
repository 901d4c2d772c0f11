/* A model of the lanes of a subgroup, which exchange words through the host memory at ARENA. */
#define AT(type, address) ((__global type *)(ARENA + (get_group_id(0) << 18) + (address)))
#define EXCHANGE_AREA(type) AT(type, 228 << 10)

static inline __attribute__((always_inline)) uint exchange_words(uint word, uint lane_mask) {
    EXCHANGE_AREA(uint)[get_local_id(0)] = word;
    barrier(CLK_GLOBAL_MEM_FENCE);
    word = EXCHANGE_AREA(uint)[get_local_id(0) ^ lane_mask];
    barrier(CLK_GLOBAL_MEM_FENCE);
    return word;
}
