#include "report/baseline.h"

#include "kernel/allow.h"
#include "report/origins.h"
#include "report/stable_name.h"
#include "report/top_folders.h"
#include "scan/scan.h"

#include <limits.h>
#include <stdlib.h>

/* What the files of a scan are called in a baseline. */
struct naming {
    struct origins origins;
    ARRAY(const char *) twins; /* "ORIGIN NAME" of each stable name that several files have */
    const char **headings;     /* by origin: its name in the baseline, or NULL */
    struct arena arena;
};

static void release_naming(struct naming *naming)
{
    free(naming->origins.paths.items);
    free(naming->twins.items);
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

struct named_file {
    const char *key; /* comes first, so that these can be ordered as strings are */
    const fatinspect_file *file;
};

static bool find_twins(struct naming *naming, const fatinspect_scan *scan, fatinspect_error **error)
{
    ARRAY(struct named_file) files = {0};
    bool ok = true;
    FOR_EACH (file, scan->found.files) {
        if (!ok || !(*file)->fatbins.count)
            continue;
        struct named_file named = {twin_key(naming, *file, &naming->arena, error), *file};
        ok = named.key && PUSH(files, named, error);
    }
    SORT(files, fatinspect_compare_strings);
    for (size_t i = 1; ok && i < files.count; i++)
        if (equal(files.items[i - 1].key, files.items[i].key) &&
            !equal(files.items[i - 1].file->inner_path, files.items[i].file->inner_path))
            ok = PUSH(naming->twins, files.items[i].key, error);
    free(files.items);
    return ok;
}

static bool start_naming(struct naming *naming, const fatinspect_scan *scan, bool tells_twins_apart,
                         fatinspect_error **error)
{
    return (!scan || fatinspect_origins_of(scan, &naming->arena, &naming->origins, error)) &&
           (naming->headings = fatinspect_arena_alloc(
                &naming->arena, naming->origins.paths.count + 1, sizeof(const char *), error)) &&
           (!scan || !tells_twins_apart || find_twins(naming, scan, error));
}

/* Where libk.so.11 lies beside libk.so.12, each goes by its whole name. */
static const char *name_of(struct naming *naming, const fatinspect_file *file, struct arena *arena,
                           fatinspect_error **error)
{
    const char *key = twin_key(naming, file, arena, error);
    if (!key)
        return NULL;
    bool is_twin = naming->twins.count && bsearch(&key, naming->twins.items, naming->twins.count,
                                                  sizeof key, fatinspect_compare_strings);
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

/* A line for each kernel family, so that a new kernel in an accepted gap is a new finding. */
static bool add_finding(struct baseline *baseline, struct naming *naming,
                        const fatinspect_finding *finding, fatinspect_error **error)
{
    struct arena *arena = &baseline->arena;
    const char *name = finding->file ? name_of(naming, finding->file, arena, error) : "-";
    const char *subject = fatinspect_baseline_escape(finding->subject, arena, error);
    if (subject && finding->driver)
        subject = fatinspect_arena_printf(arena, error, "%s@%s", subject,
                                          fatinspect_version_text(finding->driver).s);
    const fatinspect_gap *kernels = finding->whole_file ? NULL : finding->kernels;
    size_t count = kernels ? kernels->kernel_count : 0;
    for (size_t i = 0; i < MAX(count, 1U); i++) {
        if (i && equal(kernels->families[i], kernels->families[i - 1]))
            continue;
        const char *family =
            fatinspect_baseline_escape(count ? kernels->families[i] : NULL, arena, error);
        const char *line = name && subject && family
                               ? fatinspect_arena_printf(arena, error, "%s %s %s %s %s",
                                                         heading_of(naming, finding->file), name,
                                                         finding->code, subject, family)
                               : NULL;
        if (!line || !PUSH(baseline->lines, line, error))
            return false;
    }
    return true;
}

struct matching {
    struct baseline *baseline;
    struct naming naming;
    const char **users; /* by line: the family of the origin that it was used for, or NULL */
    bool was_contested;
};

/*
 * A line that names no package, as none of version 1 does, serves the first that needs it and that
 * package's builds for other versions of Python.
 */
static bool has_line(struct matching *matching, const char *line, const char *family)
{
    const struct baseline *baseline = matching->baseline;
    const char **found = bsearch(&line, baseline->lines.items, baseline->lines.count, sizeof line,
                                 fatinspect_compare_strings);
    if (!found)
        return false;
    const char **user = &matching->users[found - baseline->lines.items];
    *user = *user ? *user : family;
    matching->was_contested |= !equal(*user, family);
    return equal(*user, family);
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
static bool match_finding(struct matching *matching, fatinspect_finding *finding,
                          fatinspect_error **error)
{
    const char *codes[] = {finding->code, finding->code};
    if (finding->gap_reason && finding->evidence != FATINSPECT_EVIDENCE_BLOCKED)
        codes[1] = equal(finding->code, SPECIALISED) ? finding->gap_reason : SPECIALISED;
    struct baseline forms[2 * COUNT_OF(codes)] = {0};
    size_t form_count = finding->driver ? COUNT_OF(forms) : COUNT_OF(codes);
    const char *family = family_of(&matching->naming, finding->file, error);
    bool ok = family != NULL;
    for (size_t i = 0; ok && i < form_count; i++) {
        fatinspect_finding form = *finding;
        form.code = codes[i % COUNT_OF(codes)];
        form.driver = i < COUNT_OF(codes) ? finding->driver : 0;
        ok = add_finding(&forms[i], &matching->naming, &form, error);
    }
    finding->in_baseline = ok;
    for (size_t line = 0; ok && line < forms[0].lines.count; line++) {
        size_t i = 0;
        while (i < form_count && !has_line(matching, forms[i].lines.items[line], family))
            i++;
        finding->in_baseline &= i < form_count;
    }
    for (size_t i = 0; i < form_count; i++)
        fatinspect_baseline_release(&forms[i]);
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
    fatinspect_finding stale = {"baseline-unused", FATINSPECT_SEVERITY_NOTE,
                                .remedy =
                                    "Write the baseline again, so that what was mended stays so."};
    fatinspect_finding contested = {"baseline-ambiguous", FATINSPECT_SEVERITY_NOTE,
                                    .remedy =
                                        "Write the baseline again; it then names the packages."};
    return (!unused ||
            fatinspect_report_add(
                report, stale, error, "No finding matches %s of the baseline.%s",
                fatinspect_count_text(unused, "line").s,
                matching->baseline->origins.count
                    ? " A line holds only for versions of the package that it stands under."
                    : "")) &&
           (!matching->was_contested ||
            fatinspect_report_add(report, contested, error,
                                  "A line of the baseline fits files of several packages, and was "
                                  "applied to the first alone."));
}

bool fatinspect_baseline_apply(struct baseline *baseline, fatinspect_report *report,
                               fatinspect_error **error)
{
    if (!baseline->lines.count)
        return true;
    if (report->checked &&
        !fatinspect_baseline_follow_top_folders(baseline, report->checked, error))
        return false;
    struct matching matching = {
        baseline, .users = fatinspect_arena_alloc(&baseline->arena, baseline->lines.count,
                                                  sizeof(const char *), error)};
    bool ok = matching.users &&
              start_naming(&matching.naming, report->checked, baseline->version > 1, error) &&
              find_headings(&matching, error);
    FOR_EACH (finding, report->findings)
        ok = ok && (!can_be_accepted(finding) || match_finding(&matching, finding, error));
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
    struct naming naming = {.headings = NULL};
    bool ok = start_naming(&naming, report->checked, true, error) &&
              add_headings(&baseline, &naming, error);
    FOR_EACH (finding, report->findings)
        if (ok && can_be_accepted(finding) && !finding->allowed)
            ok = add_finding(&baseline, &naming, finding, error);
    /* Where version 1 can say it all, fatinspect 1.0 can read the file too. */
    baseline.version = baseline.origins.count || naming.twins.count ? 2 : 1;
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
