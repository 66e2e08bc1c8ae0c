/* What a linker sees in PTX: who defines a name, and what must be linked whether used or not. */
#include "suite.h"

#include "core/image/ptx.h"

#include <stdlib.h>

#define CALLS_F ".extern .func (.param .b32 r) f(.param .b32 p);"

static const struct {
    const char *text;
    const char *needed; /* the undefined symbol that something always linked reaches, or "" */
} rows[] = {
    {CALLS_F ".entry k() { { call.uni (r), f, (p); } }", "f"},
    {CALLS_F ".visible .func dead() { call f; }", ""},
    {CALLS_F ".func g() { call f; } .entry k() { call g; }", "f"},
    {CALLS_F ".func g(); .entry k() { call g; } .func g() { call f; }", "f"},
    {CALLS_F ".visible .func dead() { mov.u64 %rd1, f; }", "f"},
    {CALLS_F ".global .u64 table[2] = {generic(f), 0};", "f"},
    {CALLS_F ".func g() { call f; } .func h(); .alias h, g; .entry k() { call h; }", "f"},
    {CALLS_F ".entry k() { /* call f; */ } .section .debug_info { .b64 f }", ""},
    {".extern .global .attribute(.managed) .align 4 .u32 v;", "v"},
    {".extern .entry child(.param .u64 p);", "child"},
    {".extern .shared .align 4 .b8 dynamic[];", ""},
    {".extern .func vprintf(); .entry k() { call vprintf; }", ""},
};

START_TEST(finds_what_a_link_of_ptx_would_lack)
{
    struct symbol_table table = {0};
    ck_assert(
        fatinspect_ptx_read_symbols(rows[_i].text, OPTIONS(.max_name_length = 64), &table, NULL));
    const struct device_symbol **undefined = fatinspect_symbols_find_undefined(&table, NULL);
    const char *needed = "";
    for (size_t i = 0; i < table.symbols.count; i++)
        if (undefined[i] && table.symbols.items[i].is_always_linked)
            needed = undefined[i]->name;
    ck_assert_str_eq(needed, rows[_i].needed);
    free(undefined);
    fatinspect_symbols_release(&table);
}
END_TEST

START_TEST(limits_the_length_of_a_name)
{
    struct symbol_table table = {0};
    fatinspect_error *error = NULL;
    ck_assert(!fatinspect_ptx_read_symbols(".func longer();", OPTIONS(.max_name_length = 5), &table,
                                           &error));
    take_error(&error, FATINSPECT_OVER_LIMIT, "max-name-length");
    fatinspect_symbols_release(&table);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, finds_what_a_link_of_ptx_would_lack, rows);
    tcase_add_test(tests, limits_the_length_of_a_name);
}
