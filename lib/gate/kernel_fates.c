/*
 * Decides whether a kernel that disappeared has moved, was lost, or has changed. It has moved if
 * another file of its package gained it. Otherwise, if its family now has N fewer kernels, N count
 * as lost. That is counted on each GPU that both builds support, and in total. The rest have
 * changed.
 */
#include "gate/diff.h"

#include <stdlib.h>

struct arrival {
    const char *stable_name;
    size_t origin;
    struct kernel_change *change;
    const fatinspect_file *file;
};

static int compare_arrivals(const void *first, const void *second)
{
    const struct arrival *a = first;
    const struct arrival *b = second;
    return a->origin != b->origin ? ORDER(a->origin, b->origin)
                                  : strcmp(a->stable_name, b->stable_name);
}

static bool is_only_on(const struct kernel_change *change, enum side side)
{
    return change->sides[side].is_there && !change->sides[!side].is_there;
}

static bool mark_moves(const file_pairs *pairs, fatinspect_error **error)
{
    ARRAY(struct arrival) arrivals = {0};
    bool ok = true;
    FOR_EACH (pair, *pairs) {
        FOR_EACH (change, pair->changes) {
            struct arrival arrival = {change->stable_name, pair->origin, change, pair->after};
            ok = ok && (!is_only_on(change, AFTER) || PUSH(arrivals, arrival, error));
        }
    }
    SORT(arrivals, compare_arrivals);
    for (size_t i = 0; ok && arrivals.count && i < pairs->count; i++) {
        const struct file_pair *pair = &pairs->items[i];
        FOR_EACH (change, pair->changes) {
            struct arrival key = {change->stable_name, pair->origin};
            const struct arrival *arrival =
                bsearch(&key, arrivals.items, arrivals.count, sizeof key, compare_arrivals);
            if (!arrival || !is_only_on(change, BEFORE))
                continue;
            const struct presence *was = &change->sides[BEFORE];
            const struct presence *now = &arrival->change->sides[AFTER];
            change->devices = pair->compared &
                              ((was->loads_on & ~now->loads_on) | (was->works_on & ~now->works_on));
            change->fate = change->devices ? LOST : MOVED;
            change->moved_to = arrival->file;
            arrival->change->fate = MOVED;
        }
    }
    free(arrivals.items);
    return ok;
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* `latest` has, for each side, the last kernel seen that only it has. */
static void note_likeness(struct kernel_change *change, const struct kernel_change *latest[2])
{
    for (enum side side = BEFORE; side <= AFTER; side++) {
        if (!is_only_on(change, side) || change->fate)
            continue;
        size_t common =
            latest[!side] ? common_length(change->stable_name, latest[!side]->stable_name) : 0;
        change->likeness = MAX(change->likeness, common);
        latest[side] = change;
    }
}

static int compare_by_likeness(const void *first, const void *second)
{
    const struct kernel_change *a = first;
    const struct kernel_change *b = second;
    return a->likeness != b->likeness ? ORDER(a->likeness, b->likeness)
                                      : strcmp(a->stable_name, b->stable_name);
}

/* The names are in order, so the most similar one is a neighbour on one side or the other. */
static void sort_least_alike_first(struct kernel_change *family, size_t count)
{
    const struct kernel_change *previous[2] = {0};
    const struct kernel_change *next[2] = {0};
    for (size_t i = 0; i < count; i++) {
        note_likeness(&family[i], previous);
        note_likeness(&family[count - 1 - i], next);
    }
    qsort(family, count, sizeof *family, compare_by_likeness);
}

/* One thing that a build can have of a kernel. */
struct measure {
    enum {
        IS_THERE,
        LOADS,
        WORKS
    } kind;
    uint64_t device; /* its bit */
};

static bool has(const struct presence *presence, struct measure measure)
{
    if (measure.kind == IS_THERE)
        return presence->is_there;
    return (measure.kind == LOADS ? presence->loads_on : presence->works_on) & measure.device;
}

static bool only_side_has(const struct kernel_change *change, enum side side,
                          struct measure measure)
{
    bool has_moved = change->fate == MOVED || change->moved_to;
    return !has_moved && has(&change->sides[side], measure) && !has(&change->sides[!side], measure);
}

static void mark_surplus(struct kernel_change *family, size_t count, struct measure measure)
{
    size_t counts[2] = {0};
    for (size_t i = 0; i < count; i++) {
        counts[BEFORE] += only_side_has(&family[i], BEFORE, measure);
        counts[AFTER] += only_side_has(&family[i], AFTER, measure);
    }
    enum side more = counts[BEFORE] > counts[AFTER] ? BEFORE : AFTER;
    enum fate fate = more == BEFORE ? LOST : GAINED;
    for (size_t i = 0, surplus = counts[more] - counts[!more]; surplus; i++) {
        struct kernel_change *change = &family[i];
        if (!only_side_has(change, more, measure))
            continue;
        surplus--;
        if (change->fate == LOST && fate == GAINED)
            continue; /* a loss on one GPU counts more than a gain on another */
        change->devices = (change->fate == fate ? change->devices : 0) | measure.device;
        change->fate = fate;
    }
}

static void settle_family(const struct file_pair *pair, struct kernel_change *family, size_t count)
{
    sort_least_alike_first(family, count);
    mark_surplus(family, count, (struct measure){IS_THERE, pair->compared});
    for (size_t i = 0; i < pair->device_count; i++) {
        if (!(pair->compared >> i & 1))
            continue;
        mark_surplus(family, count, (struct measure){LOADS, UINT64_C(1) << i});
        mark_surplus(family, count, (struct measure){WORKS, UINT64_C(1) << i});
    }
    for (size_t i = 0; i < count; i++)
        if (!family[i].fate && is_only_on(&family[i], BEFORE))
            family[i].fate = CHANGED;
}

bool fatinspect_settle_kernel_changes(const file_pairs *pairs, fatinspect_error **error)
{
    if (!mark_moves(pairs, error))
        return false;
    FOR_EACH (pair, *pairs) {
        struct kernel_change *changes = pair->changes.items;
        for (size_t start = 0, end = 0; start < pair->changes.count; start = end) {
            while (end < pair->changes.count && equal(changes[start].family, changes[end].family))
                end++;
            settle_family(pair, changes + start, end - start);
        }
    }
    return true;
}
