/* Arithmetic modulo p = 2^64 - 2^32 + 1, where 2^64 = EPSILON and 2^96 = -1. */
#define EPSILON 0xfffffffful

static inline ulong field_canonicalize(ulong a) { return a > EPSILON << 32 ? a + EPSILON : a; }

