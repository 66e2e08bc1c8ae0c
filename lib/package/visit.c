#include "package/visit.h"

#include "core/base/text.h"
#include "core/index/open.h"
#include "tree/pattern.h"

#include <stdio.h>
#include <stdlib.h>

/* A member's path is that of its package, a "!", and its name. */
static const char *member_name(const char *path, const fatinspect_package *parent)
{
    return parent ? path + strlen(parent->path) + 1 : NULL;
}

static bool is_test_data(const struct place *place)
{
    const char *inner = place->path + place->inner_at;
    return strstr(inner, "/tests/") || strstr(inner, "/test/") || strstr(inner, "/testdata/");
}

/*
 * No loader opens an archive among installed files, and packages ship many as data, some broken on
 * purpose. One that cannot be unpacked is a warning; so is a damaged one, unless its name says
 * archive and it is no test's.
 */
static unsigned tolerated_in(const struct visit *visit)
{
    const unsigned unsupported = 1U << FATINSPECT_UNSUPPORTED;
    if (visit->place.named || expects_binary(visit->expected))
        return 0;
    if (!visit->place.is_installed)
        return visit->outer_tolerates;
    if (visit->expected == EXPECT_ANYTHING || is_test_data(&visit->place))
        return unsupported | 1U << FATINSPECT_DAMAGED;
    return visit->expected == EXPECT_ARCHIVE ? unsupported : 0;
}

struct visit fatinspect_visit_input(struct unpacker *unpacker, struct unpacked *unpacked,
                                    struct place place)
{
    struct visit visit = {unpacker, unpacked, place, fatinspect_expected_by_name(place.path),
                          .threads = unpacker->threads};
    visit.tolerates = tolerated_in(&visit);
    return visit;
}

bool fatinspect_visit_as_package(struct visit *visit, fatinspect_error **error)
{
    if (visit->package)
        return true;
    size_t size = strlen(visit->place.path) + 1;
    fatinspect_package *package = allocated(malloc(sizeof *package + size), error);
    if (!package || !PUSH(visit->unpacked->packages, package, error)) {
        free(package);
        return false;
    }
    memcpy(package->path, visit->place.path, size);
    package->parent = visit->place.parent;
    package->member = member_name(package->path, package->parent);
    visit->package = package;
    return true;
}

/* A .conda file keeps its files in tarballs, which are part of the package and not its data. */
static bool holds_installed_files(const struct visit *package)
{
    const fatinspect_package *parent = package->place.parent;
    return ends_with(package->place.path, ".whl") || (parent && ends_with(parent->path, ".conda"));
}

bool fatinspect_visit_enter(struct visit *outer, const char *name, struct visit *inner,
                            fatinspect_error **error)
{
    struct unpacking *unpacking = &outer->unpacker->unpacking;
    const fatinspect_options *limits = unpacking->options;
    if (strlen(name) > limits->max_name_length)
        return OVER_LIMIT(error, "a member's name", "max-name-length", limits->max_name_length);
    name += starts_with(name, "./") ? 2 : 0;
    size_t size = strlen(outer->place.path) + 1 + strlen(name) + 1;
    if (!fatinspect_count_member(unpacking, size, error))
        return false;
    char *path = fatinspect_visit_as_package(outer, error) ? allocated(malloc(size), error) : NULL;
    if (!path)
        return false;
    snprintf(path, size, "%s!%s", outer->place.path, name);
    struct place place = {
        path,
        .inner_at = strlen(outer->place.path) + 1,
        .above = outer->place.above,
        .depth = outer->place.depth + 1,
        .is_included =
            fatinspect_inclusion_try(outer->unpacker->inclusion, path) || outer->place.is_included,
        .is_excluded = fatinspect_path_is_excluded(limits, path, outer->place.above),
        .is_installed = holds_installed_files(outer) || strstr(name, "site-packages/"),
        .parent = outer->package,
        .layer = outer->place.layer};
    *inner = (struct visit){outer->unpacker,
                            outer->unpacked,
                            place,
                            fatinspect_expected_by_name(name),
                            outer->tolerates,
                            .is_provisional = (outer->has_links || outer->is_provisional) &&
                                              (!place.is_included || place.is_excluded)};
    inner->tolerates = tolerated_in(inner);
    return true;
}

bool fatinspect_visit_leave(struct visit *inner, fatinspect_error *cause, fatinspect_error **error)
{
    fatinspect_error *left = NULL;
    unsigned tolerated = expects_binary(inner->expected) ? 0 : inner->outer_tolerates;
    bool ok = !cause || fatinspect_visit_tolerate(inner, tolerated, cause, &left) ||
              (inner->unpacker->unpacking.exhausted ? PASS_ON(error, left)
                                                    : fatinspect_visit_fail(inner, left, error));
    free((char *)inner->place.path);
    return ok;
}

fatinspect_file *fatinspect_visit_add_file(const struct visit *visit, fatinspect_error **error)
{
    fatinspect_file *file = fatinspect_file_new(visit->place.path, options_of(visit), error);
    if (!file || !PUSH(visit->unpacked->files, file, error)) {
        fatinspect_file_close(file);
        return NULL;
    }
    file->inner_path = file->path + visit->place.inner_at;
    file->parent = visit->place.parent;
    file->layer = visit->place.layer;
    file->member = member_name(file->path, file->parent);
    file->is_provisional =
        visit->is_provisional && (visit->place.is_excluded || !expects_archive(visit->expected));
    return file;
}

bool fatinspect_visit_warn(const struct visit *visit, const char *why, fatinspect_error **error)
{
    struct unpacked *unpacked = visit->unpacked;
    const char *line = fatinspect_arena_printf(&unpacked->strings, error, "%s: skipped, %s",
                                               visit->place.path, why);
    unpacked->others++;
    return line && PUSH(unpacked->warnings, line, error);
}

bool fatinspect_visit_tolerate(const struct visit *visit, unsigned tolerated,
                               fatinspect_error *cause, fatinspect_error **error)
{
    if (!(tolerated >> fatinspect_error_code(cause) & 1))
        return PASS_ON(error, cause);
    char why[FATINSPECT_TEXT_SIZE];
    snprintf(why, sizeof why, "as data that no loader opens: %s", fatinspect_error_message(cause));
    fatinspect_error_free(cause);
    return fatinspect_visit_warn(visit, why, error);
}

bool fatinspect_visit_fail(const struct visit *visit, fatinspect_error *cause,
                           fatinspect_error **error)
{
    fatinspect_file *file = NULL;
    if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY ||
        fatinspect_error_code(cause) == FATINSPECT_STOPPED ||
        !(file = fatinspect_visit_add_file(visit, error)))
        return PASS_ON(error, cause);
    fatinspect_file_fail(file, cause);
    return fatinspect_file_status(file) != FATINSPECT_NO_MEMORY || allocated(NULL, error);
}
