#include "trace/audit/handles.h"

#include "trace/audit/log.h"
#include "trace/audit/memory.h"

enum {
    TABLE_BITS = 20,
    TABLE_SIZE = 1 << TABLE_BITS,
    MOST_PROBES = 512
};

static struct handle *table;

void handles_prepare(void)
{
    table = table ? table : pages_new(TABLE_SIZE * sizeof *table);
}

static struct handle *probe(uintptr_t address, bool may_add)
{
    uint64_t first = (uint64_t)address * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);
    for (uint64_t i = 0; table && address && i < MOST_PROBES; i++) {
        struct handle *handle = &table[(first + i) % TABLE_SIZE];
        uintptr_t there = atomic_load(&handle->address);
        if (!there && !may_add)
            return NULL;
        if ((!there && atomic_compare_exchange_strong(&handle->address, &there, address)) ||
            there == address)
            return handle;
    }
    return NULL;
}

struct handle *handle_find(uintptr_t address)
{
    return probe(address, false);
}

void handle_set(uintptr_t address, enum handle_kind kind, uintptr_t meaning)
{
    struct handle *handle = probe(address, true);
    if (handle) {
        handle->meaning = meaning;
        handle->kind = kind;
    } else if (address) {
        log_loss();
    }
}

uintptr_t handle_meaning(uintptr_t address, enum handle_kind kind)
{
    struct handle *handle = handle_find(address);
    enum handle_kind found = handle ? handle->kind : HANDLE_UNKNOWN;
    found = found == HANDLE_LAUNCHED_KERNEL ? HANDLE_KERNEL : found;
    return handle && found == kind ? handle->meaning : 0;
}

uint32_t kernel_launched_before(uintptr_t address)
{
    struct handle *handle = probe(address, false);
    return handle && handle->kind == HANDLE_LAUNCHED_KERNEL ? (uint32_t)handle->meaning : 0;
}
