/* A hash that keeps up with memory in portable C: independent chains of folded 128-bit products. */
#include "library.h"
#include <string.h>

enum { LANES = 6, LANE_BYTES = 16, BLOCK = LANES * LANE_BYTES };

/* The fractional parts of the square roots of the first primes. */
static const uint64_t keys[LANES + 2] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
};

static inline uint64_t fold(uint64_t a, uint64_t b) {
  unsigned __int128 product = (unsigned __int128)a * b;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline void absorb(uint64_t lanes[LANES], const char *block) {
#pragma GCC unroll 8
  for (int i = 0; i < LANES; i++) {
    uint64_t low, high;
    memcpy(&low, block + i * LANE_BYTES, 8);
    memcpy(&high, block + i * LANE_BYTES + 8, 8);
    lanes[i] = fold(low ^ keys[LANES + 1], high ^ lanes[i]);
  }
}

uint64_t hash_bytes(const void *data, size_t bytes) {
  uint64_t lanes[LANES];
  memcpy(lanes, keys, sizeof lanes);
  const char *next = data;
  for (size_t blocks = bytes / BLOCK; blocks; blocks--, next += BLOCK) absorb(lanes, next);
  char last[BLOCK] = {0};
  memcpy(last, next, bytes % BLOCK);
  absorb(lanes, last);
  uint64_t hash = fold(bytes ^ keys[LANES], keys[LANES + 1]);
#pragma GCC unroll 8
  for (int i = 0; i < LANES; i++) hash = fold(hash ^ lanes[i], keys[LANES + 1]);
  return hash;
}
