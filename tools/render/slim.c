#include "render/slim.h"

#include "render/answer_json.h"

#include <string.h>

#define OUTCOME(name) FATINSPECT_SLIM_OUTCOME_##name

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
    if (outcome == OUTCOME(SLIMMED))
        print(page, "%10s", new_size_text(slimmed, fatinspect_slimmed_new_size(slimmed)).s);
    else
        print(page, "%s%10s%s", style(page, outcome == OUTCOME(FAILED) ? STYLE_BAD : STYLE_DIM),
              outcome == OUTCOME(FAILED) ? "failed" : "left whole", style(page, STYLE_PLAIN));
    print(page, "  %*s%s", indent, "", plain(page, inner_name(outer, slimmed)));
    if (outcome == OUTCOME(CLOSED))
        print(page, " (NVIDIA's; %s could go%s)",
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
    return fatinspect_slimmed_outcome(slimmed) >= OUTCOME(UNSAFE) ||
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

static void print_total(struct page *page, const fatinspect_slimming *request,
                        const fatinspect_slimmed *slimmed)
{
    bool is_dry = request->flags & FATINSPECT_SLIM_DRY_RUN;
    uint64_t old_size = fatinspect_slimmed_old_size(slimmed);
    if (!saving_of(slimmed)) {
        bool is_written =
            is_folder(slimmed) || fatinspect_slimmed_outcome(slimmed) != OUTCOME(FAILED);
        print(page, "Nothing %s saved%s.\n", is_dry ? "would be" : "was",
              !request->output ? ""
              : is_written     ? ": the output is a copy"
                               : ", and nothing was written");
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

void print_slimmed(struct page *page, const fatinspect_slimming *request,
                   const fatinspect_slimmed *slimmed)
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
    print_total(page, request, slimmed);
    if (fatinspect_slimmed_needed_driver(slimmed))
        print(page, "The compressed code needs %s or later.\n",
              driver_text(fatinspect_slimmed_needed_driver(slimmed)).s);
    if (fatinspect_slimmed_closed_saving(slimmed))
        print_wrapped(page, "",
                      label_of("NVIDIA's closed libraries are left alone, since their terms forbid "
                               "changing them. --nvidia would save %s%s there, once installed.",
                               request->flags & FATINSPECT_SLIM_COMPRESS ? "about " : "",
                               size_text(fatinspect_slimmed_closed_saving(slimmed)).s)
                          .s);
}

/* NOLINTNEXTLINE(misc-no-recursion): parts lie at most three deep */
static void add_fields(struct json *json, const fatinspect_slimmed *slimmed)
{
    const fatinspect_slimmed *part;
    json_add_string(json, "path", fatinspect_slimmed_path(slimmed));
    json_add_string(json, "outcome",
                    fatinspect_slim_outcome_name(fatinspect_slimmed_outcome(slimmed)));
    json_add_string(json, "note", fatinspect_slimmed_note(slimmed));
    json_add_number(json, "old_size", fatinspect_slimmed_old_size(slimmed));
    json_add_number(json, "new_size", fatinspect_slimmed_new_size(slimmed));
    json_add_bool(json, "is_estimate", fatinspect_slimmed_is_estimate(slimmed));
    json_add_number(json, "closed_saving", fatinspect_slimmed_closed_saving(slimmed));
    json_add_version(json, "needed_driver", fatinspect_slimmed_needed_driver(slimmed));
    json_open_array(json, "parts");
    for (size_t i = 0; (part = fatinspect_slimmed_part(slimmed, i)); i++) {
        json_open_object(json, NULL);
        add_fields(json, part);
        json_close(json);
    }
    json_close(json);
}

void write_slimmed_json(FILE *out, const fatinspect_slimming *request,
                        const fatinspect_slimmed *slimmed)
{
    struct json json;
    json_start(&json, out);
    json_gpus(&json,
              &(struct gpus){(const fatinspect_device **)request->devices, request->device_count});
    json_add_bool(&json, "dry_run", request->flags & FATINSPECT_SLIM_DRY_RUN);
    json_add_string(&json, "output", request->output);
    json_open_object(&json, "input");
    add_fields(&json, slimmed);
    json_close(&json);
    json_open_array(&json, "warnings");
    for (size_t i = 0; fatinspect_slimmed_warning(slimmed, i); i++)
        json_add_string(&json, NULL, fatinspect_slimmed_warning(slimmed, i));
    json_close(&json);
    json_close(&json);
}
