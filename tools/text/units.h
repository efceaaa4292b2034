// Numbers for people. Results are values, so several fit into one call:
//     printf("%s in %s", human_bytes(size).text, human_time(duration).text);
#pragma once

#include <stdint.h>

struct human {
    char text[32];
};

struct human human_count(uint64_t count);      // 999, 12,345, 1.23M
struct human human_exact(uint64_t count);      // 1,234,567
struct human human_bytes(uint64_t bytes);      // 512 B, 1.50 MiB
struct human human_time(uint64_t nanoseconds); // 16.6 ms, 2m05s
struct human human_percent(double share);      // 0.5 gives 50.0%
struct human human_real(double value);         // 0.00123, 12.3, 4.56M
struct human human_byte_rate(double bytes_per_second);
// With as many digits as it takes to read the same value back.
struct human human_round_trip(double value);
// With a sign, by one of the functions above: human_change(-2048, human_bytes) gives -2.00 KiB.
struct human human_change(int64_t change, struct human (*unit)(uint64_t));
// "s", unless the count is 1.
const char *plural(uint64_t count);
