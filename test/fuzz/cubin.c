/* The cubin parser, and the demangling of the names that it finds. */
#include "target.h"

#include "core/image/cubin.h"
#include "core/image/cubin_symbols.h"
#include "core/image/instructions.h"
#include "core/image/name.h"
#include "core/image/stack.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source source = fatinspect_source_of_memory(data, size);
    uint64_t extent = 0;
    if (fatinspect_cubin_measure(&source, 0, size, &extent, NULL))
        REQUIRE(extent <= size);

    struct code code = {0};
    struct buffer scratch = {0};
    fatinspect_error *error = NULL;
    bool ok = fatinspect_cubin_parse((struct bytes){data, size}, &small_limits, &code, &error);
    REQUIRE(ok == !error);
    FOR_EACH (kernel, code.kernels) {
        REQUIRE(*kernel->name && fatinspect_code_find(&code, kernel->name));
        REQUIRE(fatinspect_kernel_oldest_arch(kernel, code.target) <= 100);
        fatinspect_name_demangle(kernel->name, &code.arena, &scratch, &small_limits, NULL);
    }
    if (ok)
        fatinspect_find_open_stacks(&code, NULL);
    struct cubin cubin;
    struct symbol_table table = {0};
    if (ok && fatinspect_cubin_open(&cubin, (struct bytes){data, size}, &code, NULL) &&
        fatinspect_cubin_read_symbols(&cubin, true, &small_limits, &table, NULL))
        free(fatinspect_symbols_find_undefined(&table, NULL));
    fatinspect_symbols_release(&table);
    free(scratch.data);
    fatinspect_code_release(&code);
    fatinspect_error_free(error);
    return 0;
}
