#include "core/image/symbols.h"

#include <stdlib.h>

bool fatinspect_symbols_add(struct symbol_table *table, struct device_symbol symbol,
                            struct bytes name, const fatinspect_options *limits,
                            fatinspect_error **error)
{
    if (name.size > limits->max_name_length)
        return OVER_LIMIT(error, "a symbol's name", "max-name-length", limits->max_name_length);
    if (table->symbols.count >= UINT32_MAX)
        return OVER_LIMIT(error, "the number of symbols", "max-entries", UINT32_MAX);
    symbol.name =
        name.size ? fatinspect_arena_string(&table->arena, name.data, name.size, error) : "";
    return symbol.name && PUSH(table->symbols, symbol, error);
}

void fatinspect_symbols_release(struct symbol_table *table)
{
    free(table->symbols.items);
    free(table->references.items);
    fatinspect_arena_release(&table->arena);
    *table = (struct symbol_table){0};
}

bool fatinspect_driver_defines(struct bytes name)
{
    static const char *const names[] = {"vprintf", "malloc", "free", "__assertfail"};
    static const char *const prefixes[] = {"__profile", "__cuda_", "cnp", "cudaGraph", ".nv."};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (name.size == strlen(names[i]) && bytes_match(name, 0, names[i], name.size))
            return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (bytes_match(name, 0, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

/* The references to each symbol, as linked lists of indexes that count from 1. */
struct users {
    size_t *first; /* by symbol */
    size_t *next;  /* by reference */
};

static void spread(const struct symbol_table *table, struct users users, uint32_t *queue,
                   const struct device_symbol **undefined)
{
    for (size_t i = 0; i < table->references.count; i++) {
        users.next[i] = users.first[table->references.items[i].used];
        users.first[table->references.items[i].used] = i + 1;
    }
    size_t queued = 0;
    for (uint32_t i = 0; i < table->symbols.count; i++) {
        if (table->symbols.items[i].scope == SCOPE_UNDEFINED) {
            undefined[i] = &table->symbols.items[i];
            queue[queued++] = i;
        }
    }
    for (size_t done = 0; done < queued; done++) {
        for (size_t at = users.first[queue[done]]; at; at = users.next[at - 1]) {
            uint32_t user = table->references.items[at - 1].user;
            if (!undefined[user]) {
                undefined[user] = undefined[queue[done]];
                queue[queued++] = user;
            }
        }
    }
}

const struct device_symbol **fatinspect_symbols_find_undefined(const struct symbol_table *table,
                                                               fatinspect_error **error)
{
    size_t count = table->symbols.count + 1;
    const struct device_symbol **undefined = calloc(count, sizeof(struct device_symbol *));
    uint32_t *queue = calloc(count, sizeof *queue);
    struct users users = {calloc(count, sizeof(size_t)),
                          calloc(table->references.count + 1, sizeof(size_t))};
    if (undefined && queue && users.first && users.next) {
        spread(table, users, queue, undefined);
    } else {
        free(undefined);
        undefined = allocated(NULL, error);
    }
    free(queue);
    free(users.first);
    free(users.next);
    return undefined;
}
