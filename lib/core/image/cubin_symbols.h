/* The symbol table of a cubin. */
#pragma once

#include "core/image/cubin_elf.h"
#include "core/image/symbols.h"

struct cubin_symbols {
    struct bytes entries, strings, large_indexes;
    uint32_t section; /* of the table itself */
    size_t count;
};

struct cubin_symbol {
    uint32_t name, section;
    uint8_t info, other;
};

bool fatinspect_cubin_find_symbols(const struct cubin *cubin, struct cubin_symbols *symbols,
                                   fatinspect_error **error);
/* All zero for an index past the end. */
struct cubin_symbol fatinspect_cubin_symbol(const struct cubin_symbols *symbols, uint64_t index);
bool fatinspect_cubin_symbol_is_kernel(struct cubin_symbol symbol);

/*
 * .nv.callgraph is pairs of u32, in lists that each start with a pair of 0 and a marker. In the
 * list of calls, a pair is a caller and its callee. In the other two lists, a pair starts with a
 * function whose address is taken, or with a function that calls through a pointer.
 */
#define SECTION_CALL_GRAPH (SHT_LOPROC + 1)
#define LIST_OF_CALLS UINT32_C(0xffffffff)
#define LIST_OF_TAKEN_ADDRESSES UINT32_C(0xfffffffe)
#define LIST_OF_INDIRECT_CALLS UINT32_C(0xfffffffd)

/* Start with all zero. `symbol` is the function that the pair is about. */
struct call_graph_pair {
    uint32_t list, symbol, other;
};

/* Takes the next pair off `rest`. */
bool fatinspect_call_graph_next(struct bytes *rest, struct call_graph_pair *pair);

/*
 * Fills an empty table with the cubin's symbols in their order, and then its sections in theirs.
 * Only a relocatable cubin has sections and references there.
 */
bool fatinspect_cubin_read_symbols(const struct cubin *cubin, bool relocatable,
                                   const fatinspect_options *limits, struct symbol_table *table,
                                   fatinspect_error **error);
