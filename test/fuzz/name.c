/* A kernel's name: its family, its stable form, its demangling, and what it mentions. */
#include "target.h"

#include "core/image/name.h"
#include "core/image/source_name.h"
#include "core/kernel/bundle.h"
#include "core/target/arch_names.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct buffer scratch = {0};
    const char *name = fatinspect_arena_string(&arena, data, size, NULL);
    REQUIRE(fatinspect_name_family(name, &arena, NULL));
    REQUIRE(strlen(fatinspect_name_stable(name, &arena, NULL)) <= strlen(name));
    const char *demangled = fatinspect_name_demangle(name, &arena, &scratch, &small_limits, NULL);
    REQUIRE(!demangled || demangled == name ||
            strlen(demangled) <= small_limits.max_demangled_size);
    struct arch_range named = fatinspect_named_archs(name);
    REQUIRE(named.first <= named.last);
    REQUIRE(strlen(fatinspect_source_in_kernel_name(name).s) <= strlen(name));
    REQUIRE(strlen(fatinspect_source_in_module_id(name).s) <= strlen(name));
    REQUIRE(strlen(fatinspect_source_in_file_symbol(name).s) <= strlen(name));
    char plain[64];
    struct text text = text_in(plain, sizeof plain);
    REQUIRE(!fatinspect_path_without_variant(name, &text) || *plain);
    free(scratch.data);
    fatinspect_arena_release(&arena);
    return 0;
}
