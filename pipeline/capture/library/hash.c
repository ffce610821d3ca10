/* A hash that keeps up with memory in portable C: independent chains of folded 128-bit products.
 * Where the processor has wide AES, that first condenses the payload at the speed of the caches.
 * So hashes are comparable within one log, and not between machines. */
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

static uint64_t hash_by_products(const void *data, size_t bytes, uint64_t seed) {
  uint64_t lanes[LANES];
  memcpy(lanes, keys, sizeof lanes);
  const char *next = data;
  for (size_t blocks = bytes / BLOCK; blocks; blocks--, next += BLOCK) absorb(lanes, next);
  char last[BLOCK] = {0};
  memcpy(last, next, bytes % BLOCK);
  absorb(lanes, last);
  uint64_t hash = fold(seed ^ keys[LANES], keys[LANES + 1]);
#pragma GCC unroll 8
  for (int i = 0; i < LANES; i++) hash = fold(hash ^ lanes[i], keys[LANES + 1]);
  return hash;
}

#if defined(__x86_64__) && (__clang_major__ >= 8 || __GNUC__ >= 9)
#include <cpuid.h>
#include <immintrin.h>

enum { WIDE_LANES = 8, WIDE_BLOCK = WIDE_LANES * sizeof(__m256i) };
static int has_wide_aes;

__attribute__((constructor)) static void detect_wide_aes(void) {
  unsigned a, b, c, d;
  __builtin_cpu_init();
  has_wide_aes = __builtin_cpu_supports("avx2") && __get_cpuid_count(7, 0, &a, &b, &c, &d) && c & bit_VAES;
}

/* Two rounds between blocks spread a change over a whole lane, so that the next block's is unlikely to undo it. */
__attribute__((target("avx2,aes,vaes"))) static uint64_t hash_by_aes(const __m256i *next, size_t blocks, uint64_t seed) {
  __m256i key = _mm256_loadu_si256((const __m256i *)keys), lanes[WIDE_LANES], result[WIDE_LANES];
#pragma GCC unroll 8
  for (int i = 0; i < WIDE_LANES; i++) lanes[i] = key;
  for (; blocks; blocks--, next += WIDE_LANES) {
#pragma GCC unroll 8
    for (int i = 0; i < WIDE_LANES; i++) lanes[i] = _mm256_aesenc_epi128(_mm256_aesenc_epi128(lanes[i], key), _mm256_loadu_si256(next + i));
  }
#pragma GCC unroll 8
  for (int i = 0; i < WIDE_LANES; i++) result[i] = lanes[i]; /* so that the lanes can stay in registers */
  _mm256_zeroupper();
  return hash_by_products(result, sizeof result, seed);
}

uint64_t hash_bytes(const void *data, size_t bytes) {
  if (!has_wide_aes || bytes < 2 * WIDE_BLOCK) return hash_by_products(data, bytes, bytes);
  size_t rest = bytes % WIDE_BLOCK;
  return hash_by_products((const char *)data + bytes - rest, rest, hash_by_aes(data, bytes / WIDE_BLOCK, bytes));
}
#else
uint64_t hash_bytes(const void *data, size_t bytes) { return hash_by_products(data, bytes, bytes); }
#endif
