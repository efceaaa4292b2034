// A page's strings and stacks. Number 0 is no string, and the empty stack.
#pragma once

#include "tools/report/html/page.h"

// The string must stay in place until the page is written. A very long one is shortened.
uint64_t page_string(struct page *page, const char *string);
uint64_t page_stack(struct page *page, struct analysis *analysis, uint32_t stack);
// From here on, the analysis's reports write the numbers of stacks in place of their frames.
void page_number_stacks(struct page *page, struct analysis *analysis);

void page_numbers(struct page *page, const char *key, const uint64_t *numbers, size_t count);
// Writes its further arguments as an array.
#define PAGE_NUMBERS(page, key, ...)                         \
    page_numbers(page, key, (const uint64_t[]){__VA_ARGS__}, \
                 COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

// For page_write.
struct page_tables *page_tables_create(void);
void page_tables_write(struct page *page);
void page_tables_destroy(struct page_tables *tables);
