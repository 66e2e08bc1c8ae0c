/* Which package installed each binary, from dist-info and conda-meta records. */
#include "doctor/conda_owners.h"
#include "doctor/conda_record.h"
#include "doctor/packages.h"

#include <stdlib.h>

/* A library that a wheel's RECORD lists. */
struct claim {
    const char *path;
    struct package *package;
    bool size_matches;
};

struct owner_search {
    struct diagnosis *diagnosis;
    ARRAY(struct claim) claims;
};

/* A line reads "path,hash,size", with the path in quotes if it holds a comma. */
static bool read_claim(struct owner_search *search, const char *site, struct package *package,
                       char *line)
{
    struct diagnosis *diagnosis = search->diagnosis;
    const char *size = strrchr(line, ',');
    char *name = line + (*line == '"');
    name[strcspn(name, *line == '"' ? "\"" : ",")] = '\0';
    if (!size || !fatinspect_may_be_binary(name))
        return true;
    struct stat status;
    struct path path = fatinspect_path("%s/%s", site, name);
    if (!fatinspect_root_stat(diagnosis->root, path.s, &status))
        return true;
    struct claim claim = {fatinspect_diagnosis_copy(diagnosis, path.s), package,
                          strtoll(size + 1, NULL, 10) == status.st_size};
    struct binary *binary = fatinspect_binary_of(diagnosis, &status);
    if (binary && (!binary->package || claim.size_matches))
        binary->package = package;
    return claim.path && (!binary || PUSH(search->claims, claim, diagnosis->error));
}

/* Conda's packages have a dist-info too, but conda's own record says more. */
static bool is_from_conda(const struct diagnosis *diagnosis, const char *site, const char *name)
{
    char installer[sizeof "conda"] = "";
    fatinspect_root_peek(diagnosis->root, fatinspect_path("%s/%s/INSTALLER", site, name).s,
                         installer, sizeof installer);
    return equal(installer, "conda");
}

static bool read_wheel(struct owner_search *search, const char *site, const char *name)
{
    struct diagnosis *diagnosis = search->diagnosis;
    struct contents record;
    struct package *package = NULL;
    struct path path = fatinspect_path("%s/%s/RECORD", site, name);
    bool ok = fatinspect_root_read(diagnosis->root, path.s, &record, diagnosis->error) &&
              fatinspect_report_unread_record(diagnosis, path.s, record.failure) &&
              (package = fatinspect_add_package(diagnosis, name, false));
    if (ok)
        package->is_wheel = !is_from_conda(diagnosis, site, name);
    size_t earlier_claims = search->claims.count;
    char *rest = record.data;
    for (char *line; ok && (line = fatinspect_next_line(&rest));)
        ok = read_claim(search, site, package, line);
    free(record.data);
    return ok && (search->claims.count == earlier_claims ||
                  fatinspect_read_demands(
                      diagnosis, fatinspect_path("%s/%s/METADATA", site, name).s, package));
}

static bool read_wheels(struct owner_search *search, const char *site, const struct folder *folder)
{
    FOR_EACH (entry, folder->entries)
        if (ends_with(entry->name, ".dist-info") && !read_wheel(search, site, entry->name))
            return false;
    return true;
}

static bool read_records(struct owner_search *search, const char *path, bool from_conda)
{
    struct diagnosis *diagnosis = search->diagnosis;
    struct path records = fatinspect_root_resolve(
        diagnosis->root, fatinspect_path("%s/%s", path, from_conda ? "conda-meta" : "").s);
    struct folder folder = {0};
    bool ok =
        !*records.s || fatinspect_root_list(diagnosis->root, records.s, &folder, diagnosis->error);
    ok = ok &&
         (!folder.failure ||
          fatinspect_diagnosis_unreadable(diagnosis, records.s, folder.failure)) &&
         (from_conda ? fatinspect_find_conda_owners(diagnosis, path, &folder)
                     : read_wheels(search, path, &folder));
    fatinspect_folder_release(&folder);
    return ok;
}

/* Looks above a binary for records, since a process or the loader can take it from anywhere. */
static bool find_records(struct diagnosis *diagnosis, const struct binary *binary)
{
    for (struct path folder = fatinspect_path_folder(binary->path); *folder.s;
         folder = fatinspect_path_folder(folder.s)) {
        bool is_conda = fatinspect_root_has(diagnosis->root, folder.s, "conda-meta");
        if (!is_conda && !is_site(folder.s))
            continue;
        const char *copy = fatinspect_diagnosis_copy(diagnosis, folder.s);
        if (!copy)
            return false;
        if (is_conda)
            return PUSH(diagnosis->condas, copy, diagnosis->error);
        if (!PUSH(diagnosis->sites, copy, diagnosis->error))
            return false;
    }
    return true;
}

static bool read_each(struct owner_search *search, const char **folders, size_t count,
                      bool from_conda)
{
    count = fatinspect_sort_distinct(folders, count);
    for (size_t i = 0; i < count; i++)
        if (!read_records(search, folders[i], from_conda))
            return false;
    return true;
}

static int compare_claims(const void *first, const void *second)
{
    const struct claim *a = first;
    const struct claim *b = second;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->package->label, b->package->label);
}

static bool is_for_gpus(const struct package *package)
{
    return package->tag.version || strstr(package->name, "gpu");
}

/* As when onnxruntime is installed after onnxruntime-gpu. */
static bool lost_to_cpu_build(const struct claim *loser, const struct claim *winner)
{
    return is_for_gpus(loser->package) && !is_for_gpus(winner->package) &&
           !starts_with(winner->package->name, "nvidia-") && winner->size_matches &&
           !loser->size_matches;
}

static const char *advice_on_clash(struct diagnosis *diagnosis, const struct package *a,
                                   const struct package *b)
{
    const struct package *needed = a->pinned_by && !b->pinned_by ? a : b;
    struct path next = fatinspect_path("install the one that your framework needs");
    if (!a->pinned_by != !b->pinned_by)
        next = fatinspect_path("`pip install %s==%s`, which %s needs", needed->name,
                               needed->pinned_version, needed->pinned_by->label);
    needed = is_for_gpus(a) ? a : b;
    if (is_for_gpus(a) != is_for_gpus(b))
        next = fatinspect_path("`pip install %s==%s`", needed->name, needed->version);
    return DIAGNOSIS_TEXT(diagnosis,
                          "Remove both with `pip uninstall %s %s`, then %s. Removing just one "
                          "deletes the other's files too.",
                          a->name, b->name, next.s);
}

static bool report_clash(struct diagnosis *diagnosis, const struct claim *a, const struct claim *b)
{
    const struct claim *winner = b->size_matches ? b : a;
    const struct claim *loser = b->size_matches ? a : b;
    if (loser->package->is_overwritten)
        return true;
    loser->package->is_overwritten = true;
    bool is_for_cuda = winner->package->tag.version;
    struct finding_details details = {
        "overwritten",
        is_for_cuda ? FATINSPECT_SEVERITY_WARNING : FATINSPECT_SEVERITY_ERROR,
        .package = loser->package,
        .path =
            fatinspect_diagnosis_copy(diagnosis, fatinspect_root_shown(diagnosis->root, a->path).s),
        .subject = base_name(a->path),
        .remedy = advice_on_clash(diagnosis, a->package, b->package),
        .symptoms = LIBRARY_SYMPTOMS | SYMPTOM_OLD_DRIVER | SYMPTOM_NO_IMAGE,
        .headline = DIAGNOSIS_TEXT(diagnosis, "%s and %s are both installed, and share %s.",
                                   a->package->label, b->package->label, base_name(a->path)),
        .cause = CAUSE_OVERWRITTEN,
        .culprit = winner->package,
        .error_if_cause = true,
    };
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "%s, which is for %s%s, installs the same file. %s",
        winner->package->label, is_for_cuda ? "CUDA " : "the CPU",
        is_for_cuda ? fatinspect_cuda_tag_text(winner->package->tag).s : "",
        a->size_matches != b->size_matches ? "Its copy has replaced this package's."
                                           : "Only one of the two copies is left.");
}

static bool report_clashes(struct owner_search *search)
{
    SORT(search->claims, compare_claims);
    for (size_t i = 1; i < search->claims.count; i++) {
        const struct claim *a = &search->claims.items[i - 1];
        const struct claim *b = &search->claims.items[i];
        unsigned first = a->package->tag.version / 1000;
        unsigned second = b->package->tag.version / 1000;
        bool differ = (first && second && first != second) || lost_to_cpu_build(a, b) ||
                      lost_to_cpu_build(b, a);
        if (differ && equal(a->path, b->path) && !report_clash(search->diagnosis, a, b))
            return false;
    }
    return true;
}

bool fatinspect_find_owners(struct diagnosis *diagnosis)
{
    struct owner_search search = {diagnosis};
    struct path previous = {""};
    bool ok = true;
    FOR_EACH (binary, diagnosis->binaries) {
        struct path folder = fatinspect_path_folder((*binary)->path);
        ok = ok && (equal(folder.s, previous.s) || find_records(diagnosis, *binary));
        previous = folder;
    }
    ok = ok && read_each(&search, diagnosis->sites.items, diagnosis->sites.count, false) &&
         read_each(&search, diagnosis->condas.items, diagnosis->condas.count, true) &&
         fatinspect_apply_demands(diagnosis) && report_clashes(&search);
    free(search.claims.items);
    if (ok && diagnosis->condas.count && !fatinspect_can_read_conda_records(NULL))
        return fatinspect_diagnosis_unchecked(
            diagnosis, 0, "Which conda package owns each file: that needs Jansson (%s).",
            "Jansson is missing");
    return ok;
}
