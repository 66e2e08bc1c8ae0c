/* The symbols of a cubin or PTX image, and the references between them, as a linker sees them. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/base/bytes.h"

enum symbol_scope {
    SCOPE_LOCAL, /* also whatever needs no definition, such as a function that the driver has */
    SCOPE_WEAK,
    SCOPE_GLOBAL,
    SCOPE_UNDEFINED /* another image must define it */
};

struct device_symbol {
    const char *name; /* empty for a cubin's sections, which are symbols here too */
    enum symbol_scope scope;
    bool is_kernel, is_managed;
    bool is_ptx_variable; /* if PTX is compiled alone, its undefined variables become definitions */
    /*
     * A linker drops only unused functions: not kernels, variables, or what has its address taken.
     */
    bool is_always_linked;
};

/* Both are indexes into `symbols`. */
struct reference {
    uint32_t user, used;
};

/* All zero is empty. */
struct symbol_table {
    ARRAY(struct device_symbol) symbols;
    ARRAY(struct reference) references;
    bool may_hide_addresses; /* it does not say which functions have their address taken */
    bool has_unplaced_data;  /* it uses data that only a linker gives an address */
    struct arena arena;
};

static inline bool serves_other_images(const struct device_symbol *symbol)
{
    return symbol->scope == SCOPE_GLOBAL || symbol->scope == SCOPE_WEAK;
}

/* Appends `symbol` with a copy of `name`. */
bool fatinspect_symbols_add(struct symbol_table *table, struct device_symbol symbol,
                            struct bytes name, const fatinspect_options *limits,
                            fatinspect_error **error);
void fatinspect_symbols_release(struct symbol_table *table);

/* Whether the driver itself defines a symbol of this name. */
bool fatinspect_driver_defines(struct bytes name);

/*
 * For each symbol: an undefined one that it uses, directly or through others, or else NULL. An
 * undefined symbol gives itself. Free the array.
 */
const struct device_symbol **fatinspect_symbols_find_undefined(const struct symbol_table *table,
                                                               fatinspect_error **error);
