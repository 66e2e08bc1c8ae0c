/* Sorts the findings, worst first. Findings that have the same cause are grouped together. */
#include "doctor/diagnosis.h"

#include <stdlib.h>

struct ranked {
    fatinspect_finding finding;
    struct finding_details details;
    bool is_cause;
    size_t rank; /* lower is worse */
    uint64_t size;
    size_t place;
    struct ranked *root; /* itself, unless it shares the cause of another */
    size_t root_place;   /* of a root: among the roots */
    size_t group_place;  /* of a root: that of the first root of its package */
};

struct ordering {
    struct diagnosis *diagnosis;
    struct ranked *all, **order;
    size_t count;
    struct map roots; /* by the keys that offer_as_root() makes */
};

/* Report the framework first, then other packages, then the libraries that they installed. */
static size_t rank_of(const struct finding_details *details)
{
    enum {
        STANDINGS = 4
    };
    /* A large file that fails in part tells more than a small one that fails whole. */
    size_t code =
        fatinspect_rank_of_code(equal(details->code, "partial") ? "cannot-run" : details->code);
    size_t standing = details->cause == CAUSE_NO_DRIVER ? 0
                      : code == UNRANKED                ? 3
                      : is_framework(details->package)  ? 1
                      : details->is_supplied            ? 3
                                                        : 2;
    size_t mildness = (size_t)(FATINSPECT_SEVERITY_ERROR - details->severity);
    return (mildness * STANDINGS + standing) * (UNRANKED + 1) + code;
}

static int first_order(const int *orders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static bool is_about_runtime(const struct ranked *item)
{
    return item->finding.subject && fatinspect_runtime_version(item->finding.subject);
}

static bool is_untold(const struct ranked *item)
{
    return item->details.cause == CAUSE_UNTOLD;
}

static bool stops_all(const struct ranked *item)
{
    return item->details.cause == CAUSE_NO_DRIVER;
}

/* What a run showed counts most. A framework stands in for the libraries that it brought. */
static int nearness_of(const struct ranked *item)
{
    const struct finding_details *details = &item->details;
    if (!item->is_cause)
        return 0;
    return details->is_seen                                                ? SOURCE + 1
           : details->is_supplied && details->cause != CAUSE_WRONG_LIBRARY ? FAR
                                                                           : (int)details->nearness;
}

static int compare_worst_first(const void *first, const void *second)
{
    const struct ranked *a = *(struct ranked *const *)first;
    const struct ranked *b = *(struct ranked *const *)second;
    const int orders[] = {ORDER(b->is_cause, a->is_cause),
                          ORDER(is_untold(a), is_untold(b)),
                          ORDER(b->details.is_named, a->details.is_named),
                          ORDER(b->finding.severity, a->finding.severity),
                          ORDER(stops_all(b), stops_all(a)),
                          ORDER(nearness_of(b), nearness_of(a)),
                          ORDER(a->rank, b->rank),
                          ORDER(is_about_runtime(b), is_about_runtime(a)),
                          ORDER(b->size, a->size),
                          ORDER(a->place, b->place)};
    return first_order(orders, COUNT_OF(orders));
}

static const char *package_of(const struct ranked *item)
{
    return item->finding.package ? item->finding.package : "";
}

static int compare_as_shown(const void *first, const void *second)
{
    const struct ranked *a = *(struct ranked *const *)first;
    const struct ranked *b = *(struct ranked *const *)second;
    const int orders[] = {
        ORDER(a->root->group_place, b->root->group_place),
        ORDER(a->root->root_place, b->root->root_place),
        ORDER(b == b->root, a == a->root),
        ORDER(equal(package_of(b), package_of(b->root)), equal(package_of(a), package_of(a->root))),
        ORDER(a->details.is_supplied, b->details.is_supplied),
        strcmp(package_of(a), package_of(b)),
        compare_worst_first(first, second)};
    return first_order(orders, COUNT_OF(orders));
}

/* The package, or for a file that has none, the files that go with it. */
static const void *owner_of(const struct finding_details *details)
{
    const struct binary *binary = details->binary;
    if (details->package || !binary)
        return details->package;
    return binary->file && binary->file->bundle ? (const void *)binary->file->bundle : binary;
}

/* Names a cause as one owner has it, or with `owner` NULL, as anyone does. */
static struct words key_of(const struct finding_details *details, const void *owner)
{
    const char *subject = details->cause_subject ? details->cause_subject : details->subject;
    struct words driver = fatinspect_words("%u", details->driver);
    subject = details->driver ? driver.s : subject;
    /* All that a package misses comes from its being built for another CUDA. */
    if (!subject || (owner && details->cause == CAUSE_MISSING_LIBRARY))
        subject = "";
    return fatinspect_words("%p %d %s %s", owner, details->cause,
                            details->cause == CAUSE_ALIKE ? details->code : "", subject);
}

static struct words key_of_package(const char *what, const struct package *package)
{
    return fatinspect_words("%s %p", what, (const void *)package);
}

static struct ranked *find(const struct ordering *ordering, struct words key)
{
    return fatinspect_map_find(&ordering->roots, key.s);
}

static bool offer(struct ordering *ordering, struct words key, struct ranked *root)
{
    return fatinspect_diagnosis_keep_first(ordering->diagnosis, &ordering->roots, key.s, root) !=
           NULL;
}

static struct ranked *earlier_root(const struct ordering *ordering, const struct ranked *item)
{
    const struct finding_details *details = &item->details;
    if (is_untold(item))
        return item->is_cause ? find(ordering, (struct words){"first cause"}) : NULL;
    if (details->cause == CAUSE_MISNAMED)
        return find(ordering, key_of_package("misbuilt", details->package));
    bool is_mended_once = details->cause == CAUSE_NO_DRIVER || details->cause == CAUSE_OLD_DRIVER ||
                          details->cause == CAUSE_WRONG_LIBRARY ||
                          details->cause == CAUSE_CPU_BUILD;
    const struct package *framework = details->package ? details->package->framework : NULL;
    struct ranked *root =
        owner_of(details) ? find(ordering, key_of(details, owner_of(details))) : NULL;
    if (!root && framework && details->cause != CAUSE_ALIKE)
        root = find(ordering, key_of(details, framework));
    if (!root && (is_mended_once || details->is_supplied))
        root = find(ordering, key_of(details, NULL));
    return root;
}

/* Lets later findings with the cause of `item` find its root. */
static bool offer_as_root(struct ordering *ordering, const struct ranked *item)
{
    const struct finding_details *details = &item->details;
    bool is_misbuilt = details->cause == CAUSE_NO_CODE || details->cause == CAUSE_OLD_DRIVER;
    bool explains =
        item->is_cause && !is_untold(item) && item->finding.severity == FATINSPECT_SEVERITY_ERROR;
    return (!explains || offer(ordering, (struct words){"first cause"}, item->root)) &&
           offer(ordering, key_of(details, owner_of(details)), item->root) &&
           offer(ordering, key_of(details, NULL), item->root) &&
           (!is_misbuilt ||
            offer(ordering, key_of_package("misbuilt", details->package), item->root));
}

/* Where one wheel has overwritten another's file, the faults of both come from this. */
static bool blame_overwriting(struct ordering *ordering)
{
    for (struct ranked *item = ordering->all; item < ordering->all + ordering->count; item++)
        if (item->details.cause == CAUSE_OVERWRITTEN &&
            !(offer(ordering, key_of_package("overwrote", item->details.culprit), item) &&
              offer(ordering, key_of_package("overwritten", item->details.package), item)))
            return false;
    for (struct ranked *item = ordering->all; item < ordering->all + ordering->count; item++) {
        const struct finding_details *details = &item->details;
        struct ranked *root =
            find(ordering, key_of_package("overwrote",
                                          details->culprit ? details->culprit : details->package));
        root = root ? root : find(ordering, key_of_package("overwritten", details->package));
        if (!root || details->cause == CAUSE_ALIKE || details->cause == CAUSE_OVERWRITTEN)
            continue;
        item->root = root;
        root->is_cause |= item->is_cause;
        root->details.is_named |= details->is_named;
        root->details.is_seen |= details->is_seen;
        root->details.nearness = MAX(root->details.nearness, details->nearness);
        root->rank = MIN(root->rank, item->rank);
        root->finding.severity = MAX(root->finding.severity, item->finding.severity);
    }
    return true;
}

/* Takes the findings worst first, so that the worst of each cause becomes its root. */
static bool find_roots(struct ordering *ordering)
{
    for (size_t i = 0; i < ordering->count; i++) {
        struct ranked *item = ordering->order[i];
        if (!item->root && !item->finding.error)
            item->root = earlier_root(ordering, item);
        item->root = item->root ? item->root : item;
        item->root_place = i;
        struct words group = fatinspect_words("group %d %s", item->is_cause, package_of(item));
        if (!offer_as_root(ordering, item) || (item->root == item && !offer(ordering, group, item)))
            return false;
        const struct ranked *first = find(ordering, group);
        item->group_place = first ? first->root_place : i;
    }
    return true;
}

static void rank_all(struct ordering *ordering)
{
    const struct diagnosis *diagnosis = ordering->diagnosis;
    for (size_t i = 0; i < ordering->count; i++) {
        const struct finding_details *details = &diagnosis->details.items[i];
        ordering->order[i] = &ordering->all[i];
        ordering->all[i] = (struct ranked){
            diagnosis->report->findings.items[i],
            *details,
            .is_cause = details->is_cause,
            .rank = rank_of(details),
            .size = details->binary ? (uint64_t)details->binary->status.st_size : 0,
            .place = i,
        };
    }
}

static bool put_in_order(struct ordering *ordering, size_t *cause_count)
{
    rank_all(ordering);
    if (!blame_overwriting(ordering))
        return false;
    qsort((void *)ordering->order, ordering->count, sizeof(struct ranked *), compare_worst_first);
    if (!find_roots(ordering))
        return false;
    qsort((void *)ordering->order, ordering->count, sizeof(struct ranked *), compare_as_shown);
    size_t root_number = 0;
    for (size_t i = 0; i < ordering->count; i++) {
        struct ranked *item = ordering->order[i];
        if (item->root == item)
            root_number = i + 1;
        else
            item->finding.root_number = root_number;
        ordering->diagnosis->report->findings.items[i] = item->finding;
        ordering->diagnosis->details.items[i] = item->details;
        *cause_count += item->root->is_cause;
    }
    return true;
}

bool fatinspect_order_by_cause(struct diagnosis *diagnosis, size_t *cause_count)
{
    size_t count = diagnosis->details.count;
    struct ordering ordering = {diagnosis, .count = count};
    ordering.all = fatinspect_diagnosis_alloc(diagnosis, count + 1, sizeof *ordering.all);
    ordering.order = fatinspect_diagnosis_alloc(diagnosis, count + 1, sizeof(struct ranked *));
    *cause_count = 0;
    bool ok = ordering.all && ordering.order && put_in_order(&ordering, cause_count);
    fatinspect_map_release(&ordering.roots);
    return ok;
}
