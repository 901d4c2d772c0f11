/* These reductions omit the correction for a final carry out of the high word. A product is then
   wrong with a probability of about 2^-31, and a sum with one of (low_limb + high_limb) / 2^64.

   The assembler turns each pair of mad.lo and mad.hi into one wide multiply-add, and each saved
   carry back into a predicate. An addition takes two of those, so the comments count machine
   instructions. Equivalent formulations often cost more: check the disassembly after a change. */
#define FIELD_BLOCK(code) "{ .reg .pred is_clear; .reg .b64 x, y, z;" \
    ".reg .u32 a0, a1, b0, b1, cross0, cross1, low0, low1, high0, high1, r0, r1, term, inverse, unused;" \
    ".reg .u32 key_carry, cross_carry, high_carry, fold_carry;" code "}"
#define SET_CARRY(bit) "add.cc.u32 unused, " bit ", -1;"
#define SET_INVERSE_CARRY(bit) \
    "setp.eq.u32 is_clear, " bit ", 0; selp.u32 inverse, 1, 0, is_clear;" SET_CARRY("inverse")

/* Since 2^32 = 1 + 2^64, the sum of the cross products is the addend of both other products:
   a * b = low + 2^64 * high - 2^32 * high_carry - cross_carry. */
#define OUTER_PRODUCTS(first_instruction, b0, b1) \
    first_instruction ".lo.cc.u32 low0, a0, " b0 ", cross0; madc.hi.cc.u32 low1, a0, " b0 ", cross1;" \
    "madc.lo.cc.u32 high0, a1, " b1 ", cross0; madc.hi.cc.u32 high1, a1, " b1 ", cross1;" \
    "addc.u32 high_carry, 0, 0;"

/* Five additions: %0 = (low0 - high0 - high1 - borrow) + 2^32 * (low1 + high0 - high_carry), with
   the carry of low1 + high0 folded in. `set_inverse_borrow` sets the carry flag to 1 - borrow. */
#define FOLD(set_inverse_borrow) \
    "add.cc.u32 r1, low1, high0; addc.u32 fold_carry, 0, 0;" \
    SET_CARRY("fold_carry") "addc.u32 r1, r1, 0;" SET_INVERSE_CARRY("high_carry") "addc.u32 r1, r1, -1;" \
    "not.b32 high0, high0; not.b32 high1, high1;" \
    SET_INVERSE_CARRY("fold_carry") "addc.cc.u32 r0, low0, high0; addc.u32 r1, r1, 0;" \
    set_inverse_borrow "addc.cc.u32 r0, r0, high1; addc.u32 r1, r1, -2; mov.b64 %0, {r0, r1};"

static inline ulong field_multiply(ulong a, ulong b) {
    ulong product;
    asm(FIELD_BLOCK("mov.b64 {a0, a1}, %1; mov.b64 {b0, b1}, %2;"
        "mul.wide.u32 x, a1, b0; mov.b64 {cross0, cross1}, x;"
        "mad.lo.cc.u32 cross0, a0, b1, cross0; madc.hi.cc.u32 cross1, a0, b1, cross1; addc.u32 cross_carry, 0, 0;"
        OUTER_PRODUCTS("mad", "b0", "b1") FOLD(SET_INVERSE_CARRY("cross_carry")))
        : "=l"(product) : "l"(a), "l"(b));
    return product;
}

static inline ulong field_square(ulong a) {
    ulong square;
    asm(FIELD_BLOCK("mov.b64 {a0, a1}, %1; mul.wide.u32 x, a1, a0; mov.b64 {cross0, cross1}, x;"
        "add.cc.u32 cross0, cross0, cross0; addc.cc.u32 cross1, cross1, cross1; addc.u32 cross_carry, 0, 0;"
        OUTER_PRODUCTS("mad", "a0", "a1") FOLD(SET_INVERSE_CARRY("cross_carry")))
        : "=l"(square) : "l"(a));
    return square;
}

/* Returns a * factor + addend, where factor = u0 + 2^64 * v0 and 2^32 * factor = u1 + 2^64 * v1. */
static inline ulong field_multiply_add(ulong a, ulong addend, uint u0, uint v0, uint u1, uint v1) {
    ulong sum;
    asm(FIELD_BLOCK("mov.b64 {a0, a1}, %1; mov.b64 {low0, low1}, %2;"
        "mad.lo.cc.u32 low0, a0, %3, low0; madc.hi.cc.u32 low1, a0, %3, low1;"
        "madc.lo.cc.u32 high0, a0, %4, 0; madc.hi.u32 high1, a0, %4, 0;"
        "mad.lo.cc.u32 low0, a1, %5, low0; madc.hi.cc.u32 low1, a1, %5, low1;"
        "madc.lo.cc.u32 high0, a1, %6, high0; madc.hi.cc.u32 high1, a1, %6, high1; addc.u32 high_carry, 0, 0;"
        FOLD(SET_CARRY("1")))
        : "=l"(sum) : "l"(a), "l"(addend), "r"(u0), "r"(v0), "r"(u1), "r"(v1));
    return sum;
}

/* Returns the limbs of a * b + 2^32 * (key + 4) + 1, exactly, with four additions.

   The high limb's upper word r1 cancels in the low limb. That dependency stops the scheduler from
   deferring the high limbs, which would spill their predicates. The grid is one-dimensional, so
   ctaid.z is a zero that the assembler cannot fold; it then merges the two carries into r1. */
static inline ulong2 field_multiply_to_sum(ulong a, ulong b, ulong key) {
    ulong low_limb, high_limb;
    uint zero;
    asm("mov.u32 %0, %%ctaid.z;" : "=r"(zero));
    asm(FIELD_BLOCK("mov.b64 {a0, a1}, %2; mov.b64 {b0, b1}, %3; mov.b64 {cross0, cross1}, %4;"
        "mad.lo.cc.u32 cross0, a1, b0, cross0; madc.hi.cc.u32 cross1, a1, b0, cross1; addc.u32 key_carry, 0, 0;"
        SET_INVERSE_CARRY("key_carry")
        "madc.lo.cc.u32 cross0, a0, b1, cross0; madc.hi.cc.u32 cross1, a0, b1, cross1; addc.u32 cross_carry, 0, 0;"
        SET_INVERSE_CARRY("cross_carry") OUTER_PRODUCTS("madc", "b0", "b1")
        SET_INVERSE_CARRY("high_carry") "addc.cc.u32 r0, low1, high0; addc.u32 r1, %5, 0;"
        SET_CARRY("key_carry") "addc.u32 r1, r1, 0; mov.b64 %1, {r0, r1};"
        "mov.b64 x, {low0, r1}; mov.b64 y, {high0, r1}; mov.b64 z, {high1, -2};"
        "sub.u64 x, x, y; sub.u64 %0, x, z;")
        : "=l"(low_limb), "=l"(high_limb) : "l"(a), "l"(b), "l"(key), "r"(zero));
    return (ulong2)(low_limb, high_limb);
}

/* Returns low_limb + 2^32 * (high_limb + 1), with two additions. */
static inline ulong field_reduce_sum(ulong low_limb, ulong high_limb) {
    ulong sum;
    asm(FIELD_BLOCK("mov.b64 {low0, low1}, %1; mov.b64 {high0, high1}, %2; not.b32 term, high1;"
        "sub.cc.u32 r0, low0, high1; subc.u32 r1, low1, term; add.u32 r1, r1, high0; mov.b64 %0, {r0, r1};")
        : "=l"(sum) : "l"(low_limb), "l"(high_limb));
    return sum;
}

static inline ulong field_add(ulong a, ulong b) {
    ulong sum;
    asm(FIELD_BLOCK("mov.b64 {a0, a1}, %1; mov.b64 {b0, b1}, %2;"
        "add.cc.u32 r0, a0, b0; addc.cc.u32 r1, a1, b1; addc.u32 fold_carry, 0, 0;"
        SET_INVERSE_CARRY("fold_carry") "addc.cc.u32 r0, r0, -1; addc.u32 r1, r1, -1;"
        SET_CARRY("fold_carry") "addc.u32 r1, r1, 0; mov.b64 %0, {r0, r1};")
        : "=l"(sum) : "l"(a), "l"(b));
    return sum;
}

/* Returns a + 2^16 * b + 2^32 * c + 2^48 * d, for a > 2^16 and c < 2^32 - 2^17. */
static inline ulong field_recombine(uint a, uint b, uint c, uint d) {
    ulong sum;
    asm(FIELD_BLOCK("shr.u32 high0, %4, 16; shr.u32 term, %2, 16; add.u32 r1, %3, high0; add.u32 r1, r1, term;"
        "shl.b32 term, %4, 16; add.cc.u32 r1, r1, term; addc.u32 fold_carry, 0, 0; not.b32 high0, high0;"
        SET_INVERSE_CARRY("fold_carry") "addc.u32 r0, %1, high0;"
        "shl.b32 term, %2, 16; add.cc.u32 r0, r0, term; addc.u32 r1, r1, 0;"
        SET_CARRY("fold_carry") "addc.u32 r1, r1, 0; mov.b64 %0, {r0, r1};")
        : "=l"(sum) : "r"(a), "r"(b), "r"(c), "r"(d));
    return sum;
}
