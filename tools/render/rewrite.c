#include "render/rewrite.h"

#include "common/headlines.h"
#include "render/answer_json.h"
#include "render/matrix_text.h"
#include "render/works_json.h"

#include <stdlib.h>
#include <string.h>

#define OUTCOME(name) FATINSPECT_SLIM_OUTCOME_##name
#define AMOUNT(result, name) fatinspect_slimmed_amount(result, FATINSPECT_AMOUNT_##name)

enum {
    MOST_MEMBERS_SHOWN = 12 /* an archive can have thousands */
};

static uint64_t saving_of(const fatinspect_slimmed *slimmed)
{
    return fatinspect_slimmed_old_size(slimmed) - fatinspect_slimmed_new_size(slimmed);
}

static struct label new_size_text(const fatinspect_slimmed *slimmed, uint64_t size)
{
    return label_of("%s%s", fatinspect_slimmed_is_estimate(slimmed) ? "~" : "", size_text(size).s);
}

/* Its path within what holds it. */
static const char *inner_name(const fatinspect_slimmed *outer, const fatinspect_slimmed *slimmed)
{
    const char *path = fatinspect_slimmed_path(slimmed);
    size_t length = outer ? strlen(fatinspect_slimmed_path(outer)) : 0;
    if (!length || strncmp(path, fatinspect_slimmed_path(outer), length) != 0)
        return path;
    return path + length + (path[length] == '/' || path[length] == '!');
}

static void print_row(struct page *page, const fatinspect_slimmed *outer,
                      const fatinspect_slimmed *slimmed, int indent)
{
    fatinspect_slim_outcome outcome = fatinspect_slimmed_outcome(slimmed);
    const char *note = fatinspect_slimmed_note(slimmed);
    print(page, "%10s  ", size_text(fatinspect_slimmed_old_size(slimmed)).s);
    if (outcome == OUTCOME(SLIMMED) || outcome == OUTCOME(PRECOMPILED))
        print(page, "%10s", new_size_text(slimmed, fatinspect_slimmed_new_size(slimmed)).s);
    else
        print(page, "%s%10s%s", style(page, outcome == OUTCOME(FAILED) ? STYLE_BAD : STYLE_DIM),
              outcome == OUTCOME(FAILED) ? "failed" : "unchanged", style(page, STYLE_PLAIN));
    print(page, "  %*s%s", indent, "", plain(page, inner_name(outer, slimmed)));
    if (outcome == OUTCOME(CLOSED) && !fatinspect_slimmed_closed_saving(slimmed))
        print(page, " (%sNVIDIA)",
              fatinspect_slimmed_part(slimmed, 0) ? "contains libraries of " : "a library of ");
    else if (outcome == OUTCOME(CLOSED))
        print(page, " (NVIDIA's; %s could be removed%s)",
              size_text(fatinspect_slimmed_closed_saving(slimmed)).s,
              fatinspect_slimmed_part(slimmed, 0) ? " from its members" : "");
    print(page, "\n");
    note = note || outcome != OUTCOME(UNCHANGED) ? note : "there is nothing to gain";
    if (note && outcome != OUTCOME(CLOSED))
        print_wrapped(page, label_of("%*s", 26 + indent, "").s, note);
}

static bool is_quiet(const fatinspect_slimmed *slimmed)
{
    return fatinspect_slimmed_outcome(slimmed) == OUTCOME(UNCHANGED) &&
           !fatinspect_slimmed_note(slimmed);
}

static bool is_trouble(const fatinspect_slimmed *slimmed)
{
    return fatinspect_slimmed_outcome(slimmed) == OUTCOME(UNSAFE) ||
           fatinspect_slimmed_error(slimmed);
}

static void print_file(struct page *page, const fatinspect_slimmed *folder,
                       const fatinspect_slimmed *file)
{
    const fatinspect_slimmed *member;
    size_t count = 0;
    size_t hidden = 0;
    print_row(page, folder, file, 0);
    if (fatinspect_slimmed_outcome(file) == OUTCOME(CLOSED))
        return;
    for (size_t i = 0; (member = fatinspect_slimmed_part(file, i)); i++) {
        if (!is_quiet(member) && (count++ < MOST_MEMBERS_SHOWN || is_trouble(member)))
            print_row(page, file, member, 2);
        else
            hidden += !is_quiet(member);
    }
    if (hidden)
        print(page, "%26sand %zu more, which --json lists\n", "", hidden);
}

static bool is_folder(const fatinspect_slimmed *slimmed)
{
    const fatinspect_slimmed *part = fatinspect_slimmed_part(slimmed, 0);
    return part && inner_name(slimmed, part)[-1] == '/';
}

static void print_nothing_done(struct page *page, const fatinspect_slimming *request,
                               const fatinspect_slimmed *slimmed, const char *done)
{
    bool is_written = is_folder(slimmed) || fatinspect_slimmed_outcome(slimmed) != OUTCOME(FAILED);
    print(page, "Nothing %s %s%s.\n", request->flags & FATINSPECT_SLIM_DRY_RUN ? "would be" : "was",
          done,
          !request->output ? ""
          : is_written     ? ": the output is a copy"
                           : ", and nothing was written");
}

static void print_total(struct page *page, const fatinspect_slimming *request,
                        const fatinspect_slimmed *slimmed)
{
    bool is_dry = request->flags & FATINSPECT_SLIM_DRY_RUN;
    uint64_t old_size = fatinspect_slimmed_old_size(slimmed);
    if (!saving_of(slimmed)) {
        print_nothing_done(page, request, slimmed, "saved");
        return;
    }
    print(page, "%s%s %s%s (%.0f%%)%s, from %s to %s", style(page, STYLE_BOLD),
          is_dry ? "Would save" : "Saved",
          fatinspect_slimmed_is_estimate(slimmed) ? "an estimated " : "",
          size_text(saving_of(slimmed)).s, 100.0 * (double)saving_of(slimmed) / (double)old_size,
          style(page, STYLE_PLAIN), size_text(old_size).s,
          new_size_text(slimmed, fatinspect_slimmed_new_size(slimmed)).s);
    for (size_t i = 0; i < request->device_count; i++) {
        const char *target = fatinspect_device_target(request->devices[i]);
        size_t first = 0;
        while (!same_text(fatinspect_device_target(request->devices[first]), target))
            first++;
        if (first == i)
            print(page, "%s%s", i ? ", " : ", keeping the code for ", target);
    }
    print(page, "%s.\n", request->device_count ? "" : ", keeping every image");
}

static void print_files(struct page *page, const fatinspect_slimmed *slimmed)
{
    const fatinspect_slimmed *file;
    size_t quiet = 0;
    print(page, "%s%10s  %10s  File%s\n", style(page, STYLE_DIM), "Before", "After",
          style(page, STYLE_PLAIN));
    if (!is_folder(slimmed))
        print_file(page, NULL, slimmed);
    for (size_t i = 0; is_folder(slimmed) && (file = fatinspect_slimmed_part(slimmed, i)); i++) {
        quiet += is_quiet(file);
        if (!is_quiet(file))
            print_file(page, slimmed, file);
    }
    if (quiet)
        print(page, "%24s%s with nothing to gain\n", "", count_text(quiet, "file").s);
    print(page, "\n");
}

void print_slimmed(struct page *page, const fatinspect_slimming *request,
                   const fatinspect_slimmed *slimmed)
{
    print_files(page, slimmed);
    print_total(page, request, slimmed);
    if (fatinspect_slimmed_needed_driver(slimmed))
        print(page, "The compressed code needs %s or later.\n",
              driver_text(fatinspect_slimmed_needed_driver(slimmed)).s);
    if (fatinspect_slimmed_closed_saving(slimmed))
        print_wrapped(
            page, "",
            label_of("NVIDIA's closed libraries are skipped, because NVIDIA's terms forbid "
                     "changing them. --nvidia would save %s%s of their installed size.",
                     request->flags & FATINSPECT_SLIM_COMPRESS ? "about " : "",
                     size_text(fatinspect_slimmed_closed_saving(slimmed)).s)
                .s);
}

/* NOLINTNEXTLINE(misc-no-recursion): parts nest at most three deep */
static bool has_closed_part(const fatinspect_slimmed *result)
{
    bool has = fatinspect_slimmed_outcome(result) == OUTCOME(CLOSED);
    for (size_t i = 0; !has && fatinspect_slimmed_part(result, i); i++)
        has = has_closed_part(fatinspect_slimmed_part(result, i));
    return has;
}

static void print_cubins(struct page *page, const fatinspect_slimming *request,
                         const fatinspect_slimmed *result)
{
    bool is_dry = request->flags & FATINSPECT_SLIM_DRY_RUN;
    print(page, "%s%s %s%s", style(page, STYLE_BOLD), is_dry ? "Would add" : "Added",
          count_text(AMOUNT(result, CUBINS), "cubin").s, style(page, STYLE_PLAIN));
    if (AMOUNT(result, PTX_SIZE))
        print(page, " from %s of PTX", size_text(AMOUNT(result, PTX_SIZE)).s);
    if (is_dry)
        print(page, ", in about %s on %s", duration_text((double)AMOUNT(result, SECONDS)).s,
              count_text(request->options->jobs, "core").s);
    print(page, ", with:\n");
    for (size_t i = 0; fatinspect_slimmed_compiler(result, i); i++)
        print(page, "  %s\n", plain(page, fatinspect_slimmed_compiler(result, i)));
    if (AMOUNT(result, RETARGETED))
        print_wrapped(page, "",
                      label_of("%s for an earlier GPU %s retargeted. That code never ran on these "
                               "GPUs, so test the program's results.%s",
                               count_text(AMOUNT(result, RETARGETED), "PTX image").s,
                               is_dry                           ? "would be"
                               : AMOUNT(result, RETARGETED) > 1 ? "were"
                                                                : "was",
                               is_dry ? " Only a real run shows what ptxas accepts." : "")
                          .s);
}

void print_precompiled(struct page *page, const fatinspect_slimming *request,
                       const fatinspect_slimmed *result)
{
    const fatinspect_outcome *outcome;
    bool any_fails = false;
    print_files(page, result);
    if (AMOUNT(result, CUBINS))
        print_cubins(page, request, result);
    else
        print_nothing_done(page, request, result, "compiled");
    if (has_closed_part(result))
        print_wrapped(page, "",
                      "NVIDIA's closed libraries are skipped, because NVIDIA's terms forbid "
                      "changing them. --nvidia would compile their PTX too.");
    for (size_t i = 0; (outcome = fatinspect_slimmed_works(result, i)); i++) {
        print(page, "%s%sOn %s%s:%s ", i ? "" : "\n", style(page, STYLE_BOLD),
              plain(page, device_text(request->devices[i]).s),
              request->flags & FATINSPECT_SLIM_DRY_RUN ? ", afterwards" : "",
              style(page, STYLE_PLAIN));
        print_mood(page, works_words(fatinspect_outcome_works(outcome)).mood,
                   outcome_text(outcome, true).s, 0);
        print(page, "\n");
        any_fails |= fatinspect_outcome_works(outcome) < FATINSPECT_WORKS_NOT_NEEDED;
    }
    if (any_fails && AMOUNT(result, CUBINS) && !(request->flags & FATINSPECT_SLIM_DRY_RUN))
        print(page, "`fatinspect check` on the result shows what is still missing.\n");
}

/* NOLINTNEXTLINE(misc-no-recursion): parts nest at most three deep */
static void add_fields(struct json *json, const fatinspect_slimmed *slimmed, bool is_precompiled)
{
    const fatinspect_slimmed *part;
    json_add_string(json, "path", fatinspect_slimmed_path(slimmed));
    json_add_string(json, "outcome",
                    fatinspect_slim_outcome_name(fatinspect_slimmed_outcome(slimmed)));
    json_add_string(json, "note", fatinspect_slimmed_note(slimmed));
    json_add_number(json, "old_size", fatinspect_slimmed_old_size(slimmed));
    json_add_number(json, "new_size", fatinspect_slimmed_new_size(slimmed));
    json_add_bool(json, "is_estimate", fatinspect_slimmed_is_estimate(slimmed));
    if (is_precompiled) {
        json_add_number(json, "cubins", AMOUNT(slimmed, CUBINS));
        json_add_number(json, "ptx_size", AMOUNT(slimmed, PTX_SIZE));
        json_add_number(json, "retargeted", AMOUNT(slimmed, RETARGETED));
        json_add_number(json, "refused", AMOUNT(slimmed, REFUSED));
    } else {
        json_add_number(json, "closed_saving", fatinspect_slimmed_closed_saving(slimmed));
    }
    json_add_version(json, "needed_driver", fatinspect_slimmed_needed_driver(slimmed));
    json_open_array(json, "parts");
    for (size_t i = 0; (part = fatinspect_slimmed_part(slimmed, i)); i++) {
        json_open_object(json, NULL);
        add_fields(json, part, is_precompiled);
        json_close(json);
    }
    json_close(json);
}

static void add_compiling(struct json *json, struct gpus gpus, const fatinspect_slimmed *result)
{
    const fatinspect_outcome **outcomes = allocate(gpus.count, sizeof(fatinspect_outcome *));
    for (size_t i = 0; i < gpus.count; i++)
        outcomes[i] = fatinspect_slimmed_works(result, i);
    gpus.count = *outcomes ? gpus.count : 0;
    json_whole_outcomes(json, &gpus, true, outcomes);
    free(outcomes);
    json_add_number(json, "seconds", AMOUNT(result, SECONDS));
    json_open_array(json, "compilers");
    for (size_t i = 0; fatinspect_slimmed_compiler(result, i); i++)
        json_add_string(json, NULL, fatinspect_slimmed_compiler(result, i));
    json_close(json);
}

void write_rewritten_json(FILE *out, const fatinspect_slimming *request,
                          const fatinspect_slimmed *slimmed, bool is_precompiled)
{
    struct gpus gpus = {request->devices, request->device_count};
    struct json json;
    json_start(&json, out);
    json_gpus(&json, &gpus);
    if (is_precompiled)
        add_compiling(&json, gpus, slimmed);
    json_add_bool(&json, "dry_run", request->flags & FATINSPECT_SLIM_DRY_RUN);
    json_add_string(&json, "output", request->output);
    json_open_object(&json, "input");
    add_fields(&json, slimmed, is_precompiled);
    json_close(&json);
    json_open_array(&json, "warnings");
    for (size_t i = 0; fatinspect_slimmed_warning(slimmed, i); i++)
        json_add_string(&json, NULL, fatinspect_slimmed_warning(slimmed, i));
    json_close(&json);
    json_close(&json);
}
