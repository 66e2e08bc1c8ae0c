/*
 * Finds different source files that have the same name. A binary does not record the folders of its
 * sources, so they can be told apart only by their kernels.
 */
#include "core/index/fatbin_kernels.h"
#include "core/index/known_libraries.h"
#include "gate/gate.h"

#include <stdlib.h>

/* The distinct kernel families of a fatbin, in order; without those of headers, if it has others.
 */
struct families {
    struct code code;
    ARRAY(const char *) names;
};

static bool read_families(const fatinspect_fatbin *fatbin, struct families *families,
                          fatinspect_error **error)
{
    struct decoder decoder = {0};
    bool ok = fatinspect_fatbin_name_kernels(fatbin, &decoder, &families->code, error);
    bool has_own = false;
    FOR_EACH (kernel, families->code.kernels)
        has_own |= !fatinspect_is_helper_kernel(kernel->family);
    FOR_EACH (kernel, families->code.kernels)
        if (ok && !(has_own && fatinspect_is_helper_kernel(kernel->family)))
            ok = PUSH(families->names, kernel->family, error);
    families->names.count = fatinspect_sort_distinct(families->names.items, families->names.count);
    fatinspect_decoder_release(&decoder);
    return ok;
}

/* One source may be built several times with other macros, and then keeps most of its families. */
bool fatinspect_are_namesakes(const fatinspect_fatbin *a, const fatinspect_fatbin *b, bool *are,
                              fatinspect_error **error)
{
    struct families sides[2] = {0};
    bool ok = read_families(a, &sides[0], error) && read_families(b, &sides[1], error);
    size_t fewer = MIN(sides[0].names.count, sides[1].names.count);
    size_t common = 0;
    FOR_EACH (name, sides[0].names)
        common += fewer && bsearch(name, sides[1].names.items, sides[1].names.count, sizeof *name,
                                   fatinspect_compare_strings);
    *are = ok && fewer && 2 * common <= fewer;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        free(sides[i].names.items);
        fatinspect_code_release(&sides[i].code);
    }
    return ok;
}

/* A rule that also names files has said which of them it is for. */
static int compare_groups(const struct excuse *a, const struct excuse *b)
{
    int order = a->rule != b->rule ? ORDER(a->rule, b->rule) : strcmp(a->source, b->source);
    return order || !a->rule->files ? order : strcmp(a->fatbin->file->path, b->fatbin->file->path);
}

static int compare_excuses(const void *first, const void *second)
{
    const struct excuse *a = first;
    const struct excuse *b = second;
    int order = compare_groups(a, b);
    order = order ? order : strcmp(a->fatbin->file->path, b->fatbin->file->path);
    return order ? order : ORDER(a->fatbin->offset, b->fatbin->offset);
}

static bool report_rule(fatinspect_report *report, const struct excuse *first,
                        const struct excuse *second, fatinspect_error **error)
{
    fatinspect_finding finding = {"rule-ambiguous", .subject = first->source};
    const char *path = first->fatbin->file->path;
    const char *other = second->fatbin->file->path;
    return fatinspect_report_add(report, finding, error,
                                 "%s: this rule allows gaps in two source files that have this "
                                 "name but different kernels, in %.400s%s%.400s.",
                                 first->rule->place, path, equal(path, other) ? "" : " and ",
                                 equal(path, other) ? "" : other);
}

bool fatinspect_report_namesakes(struct gate *gate, fatinspect_error **error)
{
    SORT(gate->excused, compare_excuses);
    const struct excuse *first = NULL;
    bool is_reported = false;
    FOR_EACH (excuse, gate->excused) {
        if (!first || compare_groups(first, excuse) != 0) {
            first = excuse;
            is_reported = false;
        } else if (!is_reported && excuse->fatbin != excuse[-1].fatbin) {
            fatinspect_error *cause = NULL;
            if (!fatinspect_are_namesakes(first->fatbin, excuse->fatbin, &is_reported, &cause) &&
                !fatinspect_report_failure(gate->report, excuse->fatbin->file, cause, error))
                return false;
            if (is_reported && !report_rule(gate->report, first, excuse, error))
                return false;
        }
    }
    return true;
}
