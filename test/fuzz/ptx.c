/* The PTX lexer and parser, and the demangling of the names that they find. */
#include "target.h"

#include "core/image/instructions.h"
#include "core/image/name.h"
#include "core/image/ptx.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    REQUIRE(text);
    struct code code = {0};
    struct buffer scratch = {0};
    fatinspect_error *error = NULL;
    bool ok = fatinspect_ptx_parse(text, &small_limits, &code, &error);
    REQUIRE(ok == !error);
    REQUIRE(fatinspect_ptx_sniff(text) == PTX_YES || !ok);
    REQUIRE(fatinspect_ptx_measure(text).size <= size);
    FOR_EACH (kernel, code.kernels) {
        REQUIRE(*kernel->name && kernel->image_bytes <= size);
        REQUIRE(!ok || fatinspect_kernel_oldest_arch(kernel, code.target) <= 100);
        fatinspect_name_demangle(kernel->name, &code.arena, &scratch, &small_limits, NULL);
    }
    struct symbol_table table = {0};
    if (fatinspect_ptx_read_symbols(text, &small_limits, &table, NULL))
        free(fatinspect_symbols_find_undefined(&table, NULL));
    fatinspect_symbols_release(&table);
    free(scratch.data);
    fatinspect_code_release(&code);
    fatinspect_error_free(error);
    free(text);
    return 0;
}
