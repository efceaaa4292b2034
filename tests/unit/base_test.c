#include "runtime/shared/base/array.h"
#include "runtime/shared/base/buffer.h"
#include "runtime/shared/base/map.h"
#include "runtime/shared/wire/format.h"
#include "tests/unit/unit.h"

START_TEST(map_agrees_with_an_array_under_churn)
{
    enum { KEYS = 500 };
    uint64_t expected[KEYS] = {0};
    struct map map = {0};
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t random = hash_word(step), key = random % KEYS;
        ck_assert_uint_eq(map_get(&map, key), expected[key]);
        if (random >> 63) {
            map_put(&map, key, step);
            expected[key] = step;
        } else {
            ck_assert_uint_eq(map_remove(&map, key), expected[key]);
            expected[key] = 0;
        }
    }
    size_t visited = 0;
    MAP_FOR_EACH (entry, &map) {
        ck_assert_uint_eq(entry->value, expected[entry->key]);
        visited++;
    }
    ck_assert_uint_eq(visited, map.count);
    map_free(&map);
}
END_TEST

START_TEST(array_keeps_its_items_as_it_grows)
{
    ARRAY(int) numbers = {0};
    for (int i = 0; i < 100; i++)
        *ARRAY_ADD(&numbers) = i;
    ARRAY_EXTEND(&numbers, 200);
    int sum = 0;
    ARRAY_FOR_EACH (number, &numbers)
        sum += *number;
    ck_assert_int_eq(sum, 4950);
    ARRAY_FREE(&numbers);
}
END_TEST

START_TEST(cursor_fails_instead_of_reading_past_its_end)
{
    struct buffer buffer = {0};
    buffer_put_number(&buffer, UINT64_MAX);
    buffer_put_text(&buffer, text_of("hello"));
    struct cursor cursor = cursor_over(buffer.bytes, buffer.size - 1);
    ck_assert_uint_eq(cursor_number(&cursor), UINT64_MAX);
    ck_assert_uint_eq(cursor_text(&cursor).length, 0);
    ck_assert(cursor.failed);
    buffer_free(&buffer);
}
END_TEST

START_TEST(checksum_is_crc32c)
{
    ck_assert_uint_eq(format_checksum("123456789", 9), 0xe3069283);
}
END_TEST

UNIT_SUITE(base)
{
    tcase_add_test(tests, map_agrees_with_an_array_under_churn);
    tcase_add_test(tests, array_keeps_its_items_as_it_grows);
    tcase_add_test(tests, cursor_fails_instead_of_reading_past_its_end);
    tcase_add_test(tests, checksum_is_crc32c);
}
