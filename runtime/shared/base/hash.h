// Hashes for tables. Not for the file format, and not against an adversary. Safe in a hook.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

// Two words with one multiplication. The first must have been mixed with a seed.
static inline uint64_t hash_pair(uint64_t seeded, uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)seeded * (value ^ HASH_FACTOR);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    return hash_pair(hash ^ value, 0);
}

static inline uint64_t hash_word(uint64_t value)
{
    return hash_combine(0x243f6a8885a308d3U, value);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    const unsigned char *next = bytes;
    uint64_t word;
    hash = hash_combine(hash_word(hash), length);
    for (; length >= sizeof word; length -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = hash_combine(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | *next++;
    return hash_combine(hash, word);
}

// The top `64 - dropped_bits` bits of a quicker hash, whose low bits are poor.
static inline uint64_t hash_top(uint64_t value, unsigned dropped_bits)
{
    return value * HASH_FACTOR >> dropped_bits;
}
