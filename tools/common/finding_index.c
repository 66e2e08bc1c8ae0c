#include "common/finding_index.h"

#include "common/memory.h"

#include <stdlib.h>

static int compare_with_file(const void *file, const void *item)
{
    uintptr_t other = (uintptr_t)fatinspect_finding_file(*(const fatinspect_finding *const *)item);
    return ((uintptr_t)file > other) - ((uintptr_t)file < other);
}

static int compare_findings(const void *first, const void *second)
{
    return compare_with_file(fatinspect_finding_file(*(const fatinspect_finding *const *)first),
                             second);
}

struct finding_index finding_index_of(const fatinspect_report *report,
                                      bool (*wanted)(const fatinspect_finding *finding))
{
    struct finding_index index = {0};
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        if (!fatinspect_finding_file(finding) || !wanted(finding))
            continue;
        index.items = grow(index.items, index.count, sizeof(fatinspect_finding *));
        index.items[index.count++] = finding;
    }
    if (index.count)
        qsort(index.items, index.count, sizeof(fatinspect_finding *), compare_findings);
    return index;
}

const fatinspect_finding *finding_on(const struct finding_index *index, const fatinspect_file *file)
{
    const fatinspect_finding **found =
        index->count ? bsearch(file, index->items, index->count, sizeof(fatinspect_finding *),
                               compare_with_file)
                     : NULL;
    return found ? *found : NULL;
}
