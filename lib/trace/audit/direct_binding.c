#include "trace/audit/direct_binding.h"

#include "trace/audit/entry_points.h"
#include "trace/audit/memory.h"
#include "trace/audit/symbols.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_WAITING = 256
};

/* The loader's lock guards these. */
static const struct link_map *driver_library;
static char waiting[MOST_WAITING][64]; /* imports that were met before the driver */
static size_t waiting_count;

static void redirect(const char *name)
{
    const Elf64_Sym *symbol = find_symbol(driver_library, name);
    if (!symbol)
        return;
    uintptr_t thunk = thunk_for(driver_hook(name), driver_library->l_addr + symbol->st_value);
    if (!overwrite_word(&symbol->st_value, thunk - driver_library->l_addr))
        log_blind_spot(BLIND_DIRECT_BINDING, name);
}

static void redirect_later(const char *name)
{
    for (size_t i = 0; i < waiting_count; i++)
        if (strcmp(waiting[i], name) == 0)
            return;
    if (waiting_count < MOST_WAITING)
        snprintf(waiting[waiting_count++], sizeof *waiting, "%s", name);
    else
        log_blind_spot(BLIND_DIRECT_BINDING, name);
}

static void redirect_each(const struct link_map *library, struct relocations relocations)
{
    for (size_t i = 0; i < relocations.count; i++) {
        const char *name = imported_name(library, &relocations.items[i]);
        if (name && driver_hook(name))
            (driver_library ? redirect : redirect_later)(name);
    }
}

void redirect_imports(const struct link_map *library, bool calls_are_told)
{
    redirect_each(library, relocations_of(library, false));
    if (!calls_are_told)
        redirect_each(library, relocations_of(library, true));
}

void redirect_to_driver(const struct link_map *library)
{
    driver_library = library;
    while (library && waiting_count)
        redirect(waiting[--waiting_count]);
}
