/* Returns a + b, for b < p. */
static inline ulong field_add_canonical(ulong a, ulong b) {
    const ulong sum = a + b;
    return sum < b ? sum + EPSILON : sum;
}

static inline ulong field_add(ulong a, ulong b) { return field_add_canonical(a, field_canonicalize(b)); }

/* Returns the low and the high word of a * b + addend. No partial sum overflows. */
static inline ulong2 multiply_wide(ulong a, ulong b, ulong addend) {
    const ulong bottom = (ulong)low(a) * low(b) + low(addend);
    const ulong first = (ulong)high(a) * low(b) + high(bottom) + high(addend);
    const ulong second = (ulong)low(a) * high(b) + low(first);
    return (ulong2)(join(low(bottom), low(second)), (ulong)high(a) * high(b) + high(first) + high(second));
}

static inline ulong field_multiply_add(ulong a, ulong addend, ulong factor) {
    const ulong2 product = multiply_wide(a, factor, addend);
    const ulong difference = product.x - high(product.y);
    return field_add_canonical(difference > product.x ? difference - EPSILON : difference, low(product.y) * EPSILON);
}

static inline ulong field_multiply(ulong a, ulong b) { return field_multiply_add(a, 0, b); }
static inline ulong field_square(ulong a) { return field_multiply_add(a, 0, a); }

/* The two constants are limbs of 2p. They keep the low limb positive. */
static inline ulong2 field_multiply_to_sum(ulong a, ulong b, ulong addend) {
    const ulong2 product = multiply_wide(a, b, addend);
    return (ulong2)(0x200000002ul + low(product.x) - low(product.y) - high(product.y),
        0x1fffffffcul + high(product.x) + low(product.y));
}

/* Returns low_limb + 2^32 * (high_limb + 1). */
static inline ulong field_reduce_sum(ulong low_limb, ulong high_limb) {
    return field_add_canonical(high_limb << 32, low_limb + high(high_limb) * EPSILON + (1ul << 32));
}

/* Returns a + 2^16 * b + 2^32 * c + 2^48 * d. The constants are limbs of p - 2^32. */
static inline ulong field_recombine(uint a, uint b, uint c, uint d) {
    return field_reduce_sum(a + ((ulong)b << 16) + 1, c + ((ulong)d << 16) + (EPSILON - 1));
}
