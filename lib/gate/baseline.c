/* Accepts the findings that a baseline lists, and makes a new baseline from a report. */
#include "gate/baseline.h"

#include "core/base/map.h"
#include "core/kernel/allow.h"
#include "gate/origins.h"
#include "package/scan.h"
#include "report/report.h"
#include "report/stable_name.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

static const char several[] = "";

/* What the files of a scan are called in a baseline. */
struct naming {
    struct origins origins;
    struct map paths;      /* by "ORIGIN STABLE-NAME": the file's inner path, or `several` */
    const char **headings; /* by origin: its name in the baseline, or NULL */
    bool names_inputs;     /* where a finding is about one of several */
    struct arena arena;
};

static void release_naming(struct naming *naming)
{
    free(naming->origins.paths.items);
    fatinspect_map_release(&naming->paths);
    fatinspect_arena_release(&naming->arena);
}

static char *twin_key(struct naming *naming, const fatinspect_file *file, struct arena *arena,
                      fatinspect_error **error)
{
    const char *name = fatinspect_stable_name(file, arena, error);
    return name ? fatinspect_arena_printf(arena, error, "%zu %s",
                                          fatinspect_origin_index(&naming->origins, file), name)
                : NULL;
}

static bool find_twins(struct naming *naming, const fatinspect_scan *scan, fatinspect_error **error)
{
    FOR_EACH (file, scan->found.files) {
        if (!(*file)->fatbins.count)
            continue;
        const char *key = twin_key(naming, *file, &naming->arena, error);
        const char **path =
            key ? (const char **)fatinspect_map_slot(&naming->paths, key, error) : NULL;
        if (!path)
            return false;
        *path = !*path || (*path != several && equal(*path, (*file)->inner_path))
                    ? (*file)->inner_path
                    : several;
    }
    return true;
}

static bool start_naming(struct naming *naming, const fatinspect_scan *scan, unsigned version,
                         fatinspect_error **error)
{
    naming->names_inputs = scan && scan->inputs.count > 1 && version >= FIRST_WITH_AMOUNTS;
    return (!scan || fatinspect_origins_of(scan, &naming->arena, &naming->origins, error)) &&
           (naming->headings = fatinspect_arena_alloc(
                &naming->arena, naming->origins.paths.count + 1, sizeof(const char *), error)) &&
           (!scan || version == 1 || find_twins(naming, scan, error));
}

/* If libk.so.11 and libk.so.12 are in the same folder, each keeps its full name. */
static const char *name_of(struct naming *naming, const fatinspect_finding *finding,
                           struct arena *arena, fatinspect_error **error)
{
    const fatinspect_file *file = finding->file;
    if (!file) {
        char input[PATH_MAX];
        struct text text = text_in(input, sizeof input);
        if (finding->path && naming->names_inputs)
            fatinspect_stable_package_name(base_name(finding->path), false, &text);
        return fatinspect_baseline_escape(input, arena, error);
    }
    const char *key = twin_key(naming, file, arena, error);
    if (!key)
        return NULL;
    bool is_twin = fatinspect_map_find(&naming->paths, key) == several;
    return fatinspect_baseline_escape(is_twin ? file->inner_path : strchr(key, ' ') + 1, arena,
                                      error);
}

static bool can_be_accepted(const fatinspect_finding *finding)
{
    return finding->severity == FATINSPECT_SEVERITY_ERROR && !finding->error &&
           !equal(finding->code, fatinspect_status_name(FATINSPECT_NO_GPU_CODE));
}

static const char *heading_of(const struct naming *naming, const fatinspect_file *file)
{
    const char *heading =
        file ? naming->headings[fatinspect_origin_index(&naming->origins, file)] : NULL;
    return heading ? heading : "-";
}

/* A line that a finding needs in a baseline. */
struct need {
    const char *family; /* comes first, so that these can be ordered as strings are */
    uint64_t amount;
};

typedef ARRAY(struct need) needs;

static bool has_amounts(const fatinspect_finding *finding)
{
    return finding->measured || finding->has_sizes;
}

/* One for each kernel family, so that a new kernel in an accepted gap is a new finding. */
static bool list_needs(const fatinspect_finding *finding, needs *list, fatinspect_error **error)
{
    const fatinspect_gap *kernels = finding->whole_file ? NULL : finding->kernels;
    if (!kernels || !kernels->kernel_count) {
        bool is_growth = equal(finding->code, "growth-over-budget");
        struct need need = {"", finding->found_size - (is_growth ? finding->expected_size : 0)};
        return PUSH(*list, need, error);
    }
    for (size_t i = 0; i < kernels->kernel_count; i++) {
        struct need need = {kernels->families[i]};
        if (finding->measured)
            need = (struct need){finding->measured[i].family, finding->measured[i].amount};
        if (!PUSH(*list, need, error))
            return false;
    }
    SORT(*list, fatinspect_compare_strings);
    struct need *last = list->items;
    FOR_EACH (need, *list) {
        if (equal(last->family, need->family))
            last->amount = worse_amount(finding, last->amount, need->amount);
        else
            *++last = *need;
    }
    list->count = (size_t)(last - list->items) + 1;
    return true;
}

/* Its line without the amount. */
static const char *key_of(struct naming *naming, const fatinspect_finding *finding,
                          const struct need *need, struct arena *arena, fatinspect_error **error)
{
    const char *name = name_of(naming, finding, arena, error);
    const char *subject = name ? fatinspect_baseline_escape(finding->subject, arena, error) : NULL;
    const char *family = subject ? fatinspect_baseline_escape(need->family, arena, error) : NULL;
    return family ? fatinspect_arena_printf(
                        arena, error, "%s %s %s %s%s%s %s", heading_of(naming, finding->file), name,
                        finding->code, subject, finding->driver ? "@" : "",
                        finding->driver ? fatinspect_version_text(finding->driver).s : "", family)
                  : NULL;
}

static bool add_finding(struct baseline *baseline, struct naming *naming,
                        const fatinspect_finding *finding, fatinspect_error **error)
{
    struct arena *arena = &baseline->arena;
    needs list = {0};
    bool ok = list_needs(finding, &list, error);
    FOR_EACH (need, list) {
        const char *line = ok ? key_of(naming, finding, need, arena, error) : NULL;
        if (line && has_amounts(finding))
            line = need->amount == UINT64_MAX
                       ? fatinspect_arena_printf(arena, error, "%s " ANY_AMOUNT, line)
                       : fatinspect_arena_printf(arena, error, "%s %" PRIu64, line, need->amount);
        ok = line && PUSH(baseline->lines, line, error);
    }
    free(list.items);
    return ok;
}

struct matching {
    struct baseline *baseline;
    struct naming naming;
    const char **users; /* by line: the family of the origin that it was used for, or NULL */
    bool was_contested, lacks_amounts;
    const char *exceeded; /* the latest line that matches, but has too small an amount */
};

/* `rest` is what follows the key in a line. */
static bool covers(struct matching *matching, const char *rest, const fatinspect_finding *finding,
                   uint64_t amount)
{
    uint64_t accepted;
    if (!has_amounts(finding))
        return true;
    if (matching->baseline->version < FIRST_WITH_AMOUNTS)
        return matching->lacks_amounts = true;
    return *rest && fatinspect_baseline_amount(rest + 1, &accepted) &&
           (accepted == UINT64_MAX || worse_amount(finding, amount, accepted) == accepted);
}

/*
 * A line that names no package, as none of version 1 does, serves the first that needs it and that
 * package's builds for other versions of Python.
 */
static bool has_line(struct matching *matching, const char *key, const char *family,
                     const fatinspect_finding *finding, uint64_t amount)
{
    const struct baseline *baseline = matching->baseline;
    bool has = false;
    for (size_t i = fatinspect_baseline_seek(baseline, key); i < baseline->lines.count; i++) {
        const char *line = baseline->lines.items[i];
        if (!starts_with(line, key) || (line[strlen(key)] && line[strlen(key)] != ' '))
            break;
        const char **user = &matching->users[i];
        *user = *user ? *user : family;
        if (!equal(*user, family))
            matching->was_contested = true;
        else if (covers(matching, line + strlen(key), finding, amount))
            has = true;
        else
            matching->exceeded = strchr(line, ' ') + 1;
    }
    return has;
}

static const char *family_of(struct naming *naming, const fatinspect_file *file,
                             fatinspect_error **error)
{
    char buffer[PATH_MAX];
    struct text text = text_in(buffer, sizeof buffer);
    size_t origin = file ? fatinspect_origin_index(&naming->origins, file) : SIZE_MAX;
    if (origin < naming->origins.paths.count)
        fatinspect_origin_family(naming->origins.paths.items[origin], &text);
    return fatinspect_arena_copy(&naming->arena, buffer, error);
}

/*
 * A gap that was accepted stays so if its intent, and with that its code, is judged otherwise. A
 * line that names no driver holds for all.
 */
static bool match_need(struct matching *matching, fatinspect_finding *finding,
                       const struct need *need, const char *family, fatinspect_error **error)
{
    const char *codes[] = {finding->code, finding->code};
    if (finding->gap_reason && finding->evidence != FATINSPECT_EVIDENCE_BLOCKED)
        codes[1] = equal(finding->code, SPECIALISED) ? finding->gap_reason : SPECIALISED;
    struct arena arena = {0};
    bool ok = true;
    bool has = false;
    for (size_t i = 0; ok && !has && i < COUNT_OF(codes) * (finding->driver ? 2 : 1); i++) {
        fatinspect_finding form = *finding;
        form.code = codes[i % COUNT_OF(codes)];
        form.driver = i < COUNT_OF(codes) ? finding->driver : 0;
        const char *key = key_of(&matching->naming, &form, need, &arena, error);
        ok = key != NULL;
        has = ok && has_line(matching, key, family, finding, need->amount);
    }
    finding->in_baseline &= has;
    matching->exceeded = has ? NULL : matching->exceeded;
    fatinspect_arena_release(&arena);
    return ok;
}

static bool match_finding(struct matching *matching, fatinspect_finding *finding,
                          struct arena *arena, fatinspect_error **error)
{
    const char *family = family_of(&matching->naming, finding->file, error);
    const char *exceeded = NULL;
    needs list = {0};
    bool ok = finding->in_baseline = family && list_needs(finding, &list, error);
    FOR_EACH (need, list) {
        matching->exceeded = NULL;
        ok = ok && match_need(matching, finding, need, family, error);
        exceeded = exceeded ? exceeded : matching->exceeded;
    }
    free(list.items);
    if (ok && exceeded)
        ok = (finding->message = fatinspect_arena_printf(
                  arena, error,
                  "%s That is worse than what the baseline accepts in its line \"%.300s\".",
                  finding->message, exceeded)) != NULL;
    return ok;
}

/* Gives each origin of the scan the heading of the baseline that stands for it. */
static bool find_headings(struct matching *matching, fatinspect_error **error)
{
    struct naming *naming = &matching->naming;
    const struct baseline *baseline = matching->baseline;
    size_t count = naming->origins.paths.count;
    struct origins sides[2] = {
        {{baseline->origins.items, baseline->origins.count}},
        {{fatinspect_arena_alloc(&naming->arena, count + 1, sizeof(const char *), error), count}}};
    struct pairing pairing;
    for (size_t i = 0; sides[1].paths.items && i < count; i++)
        if (!(sides[1].paths.items[i] = fatinspect_baseline_escape(naming->origins.paths.items[i],
                                                                   &naming->arena, error)))
            return false;
    if (!sides[1].paths.items || !fatinspect_origins_pair(sides, &pairing, &naming->arena, error))
        return false;
    /* The one package of a baseline may have been unpacked, or be read from a pipe. */
    if (count == 1 && baseline->origins.count == 1 && !is_package_origin(sides[1].paths.items[0]))
        pair_up(&pairing, 0, 0);
    for (size_t i = 0; i < count; i++)
        if (pairing.partners[1][i] != UNPAIRED)
            naming->headings[i] = baseline->origins.items[pairing.partners[1][i]];
    return true;
}

static bool add_notes(const struct matching *matching, fatinspect_report *report,
                      fatinspect_error **error)
{
    size_t unused = 0;
    for (size_t i = 0; i < matching->baseline->lines.count; i++)
        unused += !matching->users[i];
    fatinspect_finding stale = {"baseline-unused"};
    fatinspect_finding contested = {"baseline-ambiguous"};
    fatinspect_finding unbounded = {"baseline-unbounded"};
    return (!matching->lacks_amounts ||
            fatinspect_report_add(
                report, unbounded, error,
                "The baseline has format version %u, which stores no amounts. If it accepts a "
                "finding about a size or a budget, it accepts any amount.",
                matching->baseline->version)) &&
           (!unused ||
            fatinspect_report_add(
                report, stale, error, "No finding matches %s of the baseline.%s",
                fatinspect_count_text(unused, "line").s,
                matching->baseline->origins.count
                    ? " A line applies only to versions of the package that is named above it."
                    : "")) &&
           (!matching->was_contested ||
            fatinspect_report_add(report, contested, error,
                                  "A line of the baseline matches files in several packages. The "
                                  "line was applied only to the first package."));
}

bool fatinspect_baseline_apply(struct baseline *baseline, fatinspect_report *report,
                               fatinspect_error **error)
{
    if (!baseline->lines.count)
        return true;
    if (!fatinspect_baseline_follow_top_folders(baseline, report->checked, error))
        return false;
    struct matching matching = {
        baseline, .users = fatinspect_arena_alloc(&baseline->arena, baseline->lines.count,
                                                  sizeof(const char *), error)};
    bool ok = matching.users &&
              start_naming(&matching.naming, report->checked, baseline->version, error) &&
              find_headings(&matching, error);
    FOR_EACH (finding, report->findings)
        ok = ok && (!(can_be_accepted(finding) || finding->gap_reason) ||
                    match_finding(&matching, finding, &report->arena, error));
    ok = ok && add_notes(&matching, report, error);
    release_naming(&matching.naming);
    return ok;
}

/* Also those with no finding, so that none is taken for a version of another. */
static bool add_headings(struct baseline *baseline, struct naming *naming, fatinspect_error **error)
{
    size_t common = fatinspect_origins_common_length(&naming->origins);
    for (size_t i = 0; i < naming->origins.paths.count; i++) {
        const char *origin = naming->origins.paths.items[i] + common;
        if (!*origin)
            continue;
        naming->headings[i] = fatinspect_baseline_escape(origin, &baseline->arena, error);
        if (!naming->headings[i] || !PUSH(baseline->origins, naming->headings[i], error))
            return false;
    }
    return true;
}

bool fatinspect_report_write_baseline(const fatinspect_report *report, const char *path,
                                      fatinspect_error **error)
{
    if (!given(report && path, error))
        return false;
    struct baseline baseline = {0};
    struct naming naming = {0};
    bool ok = start_naming(&naming, report->checked, NEWEST_BASELINE, error) &&
              add_headings(&baseline, &naming, error);
    FOR_EACH (finding, report->findings)
        if (ok && can_be_accepted(finding) && !finding->allowed)
            ok = add_finding(&baseline, &naming, finding, error);
    ok = ok && fatinspect_baseline_save(path, &baseline, error);
    release_naming(&naming);
    fatinspect_baseline_release(&baseline);
    return ok;
}

void fatinspect_report_accept_all(fatinspect_report *report)
{
    FOR_EACH (finding, report->findings)
        finding->in_baseline |= can_be_accepted(finding);
}
