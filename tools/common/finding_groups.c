#include "common/finding_groups.h"

#include "common/program.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROOM_FOR_REST = 24,
    LOOK_BACK = 256 /* so that the time stays linear */
};

static bool have_same_kernels(const fatinspect_gap *a, const fatinspect_gap *b)
{
    if (!a || !b || fatinspect_gap_kernel_count(a) != fatinspect_gap_kernel_count(b))
        return a == b;
    for (size_t i = 0; i < fatinspect_gap_kernel_count(a); i++)
        if (!same_text(fatinspect_gap_kernel(a, i), fatinspect_gap_kernel(b, i)))
            return false;
    return true;
}

static bool say_the_same(const fatinspect_finding *a, const fatinspect_finding *b)
{
    return same_text(fatinspect_finding_message(a), fatinspect_finding_message(b)) &&
           same_text(fatinspect_finding_code(a), fatinspect_finding_code(b)) &&
           same_text(fatinspect_finding_remedy(a), fatinspect_finding_remedy(b)) &&
           fatinspect_finding_severity(a) == fatinspect_finding_severity(b) &&
           fatinspect_finding_is_accepted(a) == fatinspect_finding_is_accepted(b) &&
           have_same_kernels(fatinspect_finding_kernels(a), fatinspect_finding_kernels(b));
}

/* False if there is no room. */
static bool add_subject(struct label *subjects, const char *subject)
{
    if (!subject || strstr(label_of(", %s,", subjects->s).s, label_of(", %s,", subject).s))
        return true;
    if (*subjects->s && strlen(subjects->s) + strlen(subject) + ROOM_FOR_REST > sizeof subjects->s)
        return false;
    label_append(subjects, ", ", subject);
    return true;
}

static bool join_group(struct finding_groups *groups, const fatinspect_finding *finding)
{
    for (size_t back = 1; back <= groups->count && back <= LOOK_BACK; back++) {
        struct finding_group *group = &groups->items[groups->count - back];
        if (!same_text(fatinspect_finding_path(group->first), fatinspect_finding_path(finding)))
            return false;
        if (say_the_same(group->first, finding))
            return add_subject(&group->subjects, fatinspect_finding_subject(finding));
    }
    return false;
}

struct finding_groups finding_groups_of(const fatinspect_report *report)
{
    struct finding_groups groups = {0};
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        if (join_group(&groups, finding))
            continue;
        groups.items = grow(groups.items, groups.count, sizeof *groups.items);
        groups.items[groups.count] = (struct finding_group){finding};
        add_subject(&groups.items[groups.count++].subjects, fatinspect_finding_subject(finding));
    }
    return groups;
}

bool finding_fails(const fatinspect_finding *finding)
{
    return fatinspect_finding_severity(finding) == FATINSPECT_SEVERITY_ERROR &&
           !fatinspect_finding_is_accepted(finding);
}

struct label kernels_text(const fatinspect_finding *finding)
{
    const fatinspect_gap *gap = fatinspect_finding_kernels(finding);
    if (!gap || !fatinspect_gap_kernel_count(gap))
        return (struct label){""};
    return label_of("%.150s, %s", fatinspect_gap_label(gap),
                    count_text(fatinspect_gap_kernel_count(gap), "kernel").s);
}

struct label sources_text(const fatinspect_finding *finding)
{
    const fatinspect_gap *gap = fatinspect_finding_kernels(finding);
    struct label list = {""};
    size_t rest = 0;
    for (size_t i = 0; gap && fatinspect_gap_source(gap, i); i++)
        rest += rest || !add_subject(&list, fatinspect_gap_source(gap, i));
    size_t unnamed = *list.s ? fatinspect_gap_unnamed_count(gap) : 0;
    return rest || unnamed
               ? label_of("%s and %zu %s", list.s, rest + unnamed, rest ? "more" : "unnamed")
               : list;
}

bool message_names_sources(const fatinspect_finding *finding)
{
    const fatinspect_gap *gap = fatinspect_finding_kernels(finding);
    const char *first = gap ? fatinspect_gap_source(gap, 0) : NULL;
    return first && strncmp(fatinspect_finding_message(finding), first, strlen(first)) == 0;
}

bool is_intended_note(const fatinspect_finding *finding)
{
    return fatinspect_finding_intent(finding) == FATINSPECT_INTENT_INTENDED &&
           fatinspect_finding_severity(finding) == FATINSPECT_SEVERITY_NOTE;
}

bool has_finding(const fatinspect_report *report, const char *code)
{
    for (size_t i = 0; fatinspect_report_finding(report, i); i++)
        if (same_text(fatinspect_finding_code(fatinspect_report_finding(report, i)), code))
            return true;
    return false;
}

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
