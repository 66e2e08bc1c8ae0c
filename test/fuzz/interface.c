/* The dynamic symbols and versions of an ELF file. */
#include "target.h"

#include "core/host/elf_interface.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fatinspect_error *error = NULL;
    struct source source = fatinspect_source_of_memory(data, size);
    struct interface interface;
    bool ok = fatinspect_interface_read(&source, &interface, &error);
    REQUIRE(ok == !error && (ok || is_content_error(error)));
    if (ok) {
        FOR_EACH (name, interface.exports)
            REQUIRE(fatinspect_interface_exports(&interface, *name));
        FOR_EACH (name, interface.versions)
            REQUIRE(fatinspect_interface_has_version(&interface, *name));
        FOR_EACH (import, interface.imports)
            REQUIRE(*import->name && (!import->library || strlen(import->library) < size));
    }
    fatinspect_interface_release(&interface);
    fatinspect_error_free(error);
    return 0;
}
