/* The symbol table of a host file, with its names in the same input. */
#include "target.h"

#include "core/host/elf_symbols.h"

#include <string.h>

static bool receive(uint64_t offset, const char *object, void *size, fatinspect_error **error)
{
    (void)error;
    REQUIRE(offset < *(size_t *)size && strlen(object) <= *(size_t *)size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source source = fatinspect_source_of_memory(data, size);
    struct mapping all = {.size = size};
    struct symbol_section table = {all, all, UINT32_MAX};
    struct layout layout = {
        .symbols = table, .dynamic_symbols = table, .fatbin_sections = {{1, all}}};
    REQUIRE(fatinspect_elf_find_missing_link(&source, &layout, NULL));
    REQUIRE(fatinspect_elf_each_fatbin_symbol(&source, &layout, receive, &size, NULL));
    return 0;
}
