// Each file of unit tests is one suite, which registers itself.
#pragma once

#include <check.h>

void unit_register(const char *name, void (*add_tests)(TCase *));

// UNIT_SUITE(name) { tcase_add_test(tests, ...); }     CK_RUN_SUITE=name runs it alone.
#define UNIT_SUITE(name)                                       \
    static void add_tests(TCase *tests);                       \
    __attribute__((constructor)) static void register_it(void) \
    {                                                          \
        unit_register(#name, add_tests);                       \
    }                                                          \
    static void add_tests(TCase *tests)
