// Hints to the processor. All are forced inline: GCC takes a function that only prefetches for one
// without effect.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

inline constexpr std::size_t cache_line = 64;

/// For an object of up to two cache lines.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T& object) {
    __builtin_prefetch(&object);
    __builtin_prefetch(reinterpret_cast<const Byte*>(&object + 1) - 1);
}

[[gnu::always_inline]] inline void prefetch_bytes(const void* start, std::size_t size) {
    for (std::size_t at = 0; at < size; at += cache_line) {
        __builtin_prefetch(static_cast<const Byte*>(start) + at);
    }
}

/// Takes the line `distance` bytes after `base`, which need not exist, away from other cores.
[[gnu::always_inline]] inline void prefetch_to_write(const void* base, std::size_t distance = 0) {
#if defined(__x86_64__)
    // Compilers leave this instruction out of baseline x86-64, whose processors all accept it.
    asm volatile("prefetchw (%0,%1)" : : "r"(base), "r"(distance));
#else
    __builtin_prefetch(static_cast<const Byte*>(base) + distance, 1);
#endif
}

}  // namespace walkit
