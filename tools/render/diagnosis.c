#include "render/diagnosis.h"

#include "render/answer_json.h"
#include "render/answer_text.h"
#include "render/findings.h"
#include "render/matrix_text.h"
#include "render/works_json.h"

#include <stdlib.h>
#include <string.h>

/* These keep the report short enough to paste. */
enum {
    MOST_GROUPS = 6,
    MOST_CAUSES = 8, /* of one group */
    MOST_PACKAGES = 12,
    MOST_NAMES = 6
};

struct view {
    const fatinspect_report *report;
    const fatinspect_survey *survey;
    const char *prefix; /* that paths are shown without */
    bool all, has_error_text;
};

/* Names on one line. */
struct names {
    char text[1024];
    size_t count;
};

static const char *short_path(const struct view *view, const char *path)
{
    size_t length = strlen(view->prefix);
    if (strncmp(path, view->prefix, length) == 0 && strncmp(path + length, "!/", 2) == 0)
        return path + length + 1; /* as it is within a container */
    if (strncmp(path, view->prefix, length) != 0 || path[length] != '/')
        return path;
    const char *site = strstr(path + length, "/site-packages/");
    return site ? site + strlen("/site-packages/") : path + length + 1;
}

static void names_add(struct names *names, const char *name, size_t most)
{
    size_t length = strlen(names->text);
    if (names->count++ < most)
        snprintf(names->text + length, sizeof names->text - length, "%s%s", length ? ", " : "",
                 name);
}

static void names_print(struct page *page, struct names *names, const char *lead, size_t most)
{
    size_t length = strlen(names->text);
    if (names->count > most)
        snprintf(names->text + length, sizeof names->text - length, " and %zu more",
                 names->count - most);
    if (names->count)
        print_wrapped(page, lead, names->text);
}

/* The next fact on a topic, from `*index` on. */
static const fatinspect_fact *next_fact(const struct view *view, fatinspect_topic topic,
                                        size_t *index)
{
    const fatinspect_fact *fact;
    while ((fact = fatinspect_survey_fact(view->survey, (*index)++)) &&
           fatinspect_fact_topic(fact) != topic)
        continue;
    return fact;
}

/* Names a file that decides the answer and is in no package, so that no line below shows it. */
static void print_deciding_part(struct page *page, const fatinspect_outcome *whole)
{
    const fatinspect_outcome *deciding = NULL;
    const fatinspect_outcome *part;
    bool all_alike = true;
    for (size_t i = 0; (part = fatinspect_outcome_part(whole, i)); i++) {
        bool is_alike = fatinspect_outcome_works(part) == fatinspect_outcome_works(whole) &&
                        fatinspect_outcome_works_from(part) == fatinspect_outcome_works_from(whole);
        all_alike &= is_alike || fatinspect_outcome_works(part) == FATINSPECT_WORKS_NOT_NEEDED;
        if (is_alike && !fatinspect_outcome_name(part))
            deciding = fatinspect_outcome_part(part, 0);
        else if (is_alike)
            return;
    }
    if (deciding && !all_alike)
        print(page, ", because of %s", plain(page, fatinspect_outcome_name(deciding)));
}

static void print_setting(struct page *page, struct view *view)
{
    const fatinspect_fact *fact;
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_ENVIRONMENT, &i));) {
        const char *path = fatinspect_fact_path(fact);
        print(page, "%-10s%s (%s)\n", *view->prefix ? "" : "Examined:",
              plain(page, *view->prefix ? short_path(view, path) : path),
              plain(page, fatinspect_fact_note(fact)));
        view->prefix = *view->prefix ? view->prefix : path;
    }
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_RUN, &i));)
        print(page, "Run:      %s\n", plain(page, fatinspect_fact_note(fact)));
    const fatinspect_device *device;
    for (size_t i = 0; (device = fatinspect_survey_device(view->survey, i)); i++) {
        const fatinspect_outcome *outcome = fatinspect_report_outcome(view->report, i);
        print(page, "GPU:      %s\n", device_text(device).s);
        if (!fatinspect_outcome_part(outcome, 0))
            continue;
        print(page, "GPU code: ");
        print_mood(page, works_words(fatinspect_outcome_works(outcome)).mood,
                   outcome_text(outcome, true).s, 0);
        print_deciding_part(page, outcome);
        print(page, "\n");
    }
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_REQUIREMENT, &i));)
        print_wrapped(page, "Driver:   ", fatinspect_fact_note(fact));
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_COMPILER, &i));) {
        unsigned version = fatinspect_fact_toolkit(fact);
        print(page, "nvcc:     %s, %s (%s)\n",
              version ? version_text(version).s : "version unknown",
              plain(page, fatinspect_fact_path(fact)), fatinspect_fact_note(fact));
    }
}

static bool is_first_of_its_target(const struct view *view, size_t index)
{
    unsigned arch = fatinspect_device_arch(fatinspect_survey_device(view->survey, index));
    for (size_t i = 0; i < index; i++)
        if (fatinspect_device_arch(fatinspect_survey_device(view->survey, i)) == arch)
            return false;
    return true;
}

static void print_packages(struct page *page, const struct view *view)
{
    const fatinspect_fact *fact;
    size_t count = 0;
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_PACKAGE, &i));) {
        if (count++ >= MOST_PACKAGES && !view->all)
            continue;
        unsigned toolkit = fatinspect_fact_toolkit(fact);
        print(page, "Package:  %s", plain(page, fatinspect_fact_package(fact)));
        if (toolkit)
            print(page, ", built with CUDA %s", version_text(toolkit).s);
        const fatinspect_device *device;
        for (size_t j = 0; (device = fatinspect_survey_device(view->survey, j)); j++) {
            if (!is_first_of_its_target(view, j))
                continue;
            struct cell_words words = works_words(fatinspect_fact_works(fact, j));
            print(page, "%s ", j ? "," : ":");
            print_mood(page, words.mood, words.text.s, 0);
            print(page, " on %s", fatinspect_device_target(device));
        }
        print(page, "\n");
    }
    if (count > MOST_PACKAGES && !view->all)
        print(page, "          and %zu more, which --all lists\n", count - MOST_PACKAGES);
}

static const fatinspect_finding *finding_at(const struct view *view, size_t index)
{
    return fatinspect_report_finding(view->report, index);
}

/* The index past the findings that share the cause of the one at `index`. */
static size_t end_of_cause(const struct view *view, size_t index)
{
    size_t end = index + 1;
    while (finding_at(view, end) && fatinspect_finding_root(finding_at(view, end)) >= 0)
        end++;
    return end;
}

/* What distinguishes a finding from the first finding with the same cause. */
static const char *distinction(const fatinspect_finding *root, const fatinspect_finding *finding)
{
    const char *package = fatinspect_finding_package(finding);
    const char *code = fatinspect_finding_code(finding);
    const char *path = fatinspect_finding_path(finding);
    if (package && !same_text(package, fatinspect_finding_package(root)))
        return package;
    if (same_text(code, "missing-library"))
        return fatinspect_finding_subject(finding);
    const char *root_path = fatinspect_finding_path(root);
    const char *subject = fatinspect_finding_subject(finding);
    if (!path || same_text(path, root_path))
        return subject && !same_text(subject, fatinspect_finding_subject(root)) ? subject : code;
    return root_path && same_text(basename(path), basename(root_path)) ? path : basename(path);
}

static void print_finding(struct page *page, const struct view *view,
                          const fatinspect_finding *finding, bool with_message)
{
    const char *subject = fatinspect_finding_subject(finding);
    const char *path = fatinspect_finding_path(finding);
    print_severity(page, fatinspect_finding_severity(finding));
    print(page, "%s%s%s%s%s", fatinspect_finding_code(finding), subject ? " " : "",
          subject ? plain(page, subject) : "", path ? ": " : "",
          path ? plain(page, short_path(view, path)) : "");
    print_from_layer(page, fatinspect_finding_layer(finding));
    print(page, "\n");
    if (with_message)
        print_wrapped(page, "          ", fatinspect_finding_message(finding));
}

/* The findings that share a cause take one line, unless all are wanted. */
static void print_consequences(struct page *page, const struct view *view, size_t index)
{
    const fatinspect_finding *root = finding_at(view, index);
    struct names names = {""};
    for (size_t i = index + 1, end = end_of_cause(view, index); i < end; i++) {
        const char *name = distinction(root, finding_at(view, i));
        size_t first = index + 1;
        while (first < i && !same_text(name, distinction(root, finding_at(view, first))))
            first++;
        if (view->all)
            print_finding(page, view, finding_at(view, i), true);
        else if (first == i)
            names_add(&names, name, MOST_NAMES);
    }
    names_print(page, &names, "          Same cause: ", MOST_NAMES);
}

static void print_first_cause(struct page *page, const struct view *view, const char *headline)
{
    const fatinspect_finding *first = finding_at(view, 0);
    print(page, "\n");
    bool is_sure = fatinspect_finding_severity(first) == FATINSPECT_SEVERITY_ERROR;
    bool is_unrelated = view->has_error_text && !fatinspect_survey_cause_count(view->survey);
    print_wrapped(page,
                  is_unrelated ? "Fault:    "
                  : is_sure    ? "Cause:    "
                               : "Suspect:  ",
                  headline);
    if (*fatinspect_finding_remedy(first))
        print_wrapped(page, "Do:       ", fatinspect_finding_remedy(first));
    print(page, "\n");
    print_finding(page, view, first, fatinspect_survey_detail(view->survey) != NULL);
    print_consequences(page, view, 0);
}

/* A remedy that serves several findings in a row follows the last of them. */
static void print_group(struct page *page, const struct view *view, size_t start, size_t end)
{
    const char *package = fatinspect_finding_package(finding_at(view, start));
    print(page, "\n%s%s%s\n", style(page, STYLE_BOLD),
          package ? plain(page, package) : "Outside any package", style(page, STYLE_PLAIN));
    size_t count = 0;
    for (size_t i = start, next; i < end; i = next) {
        next = end_of_cause(view, i);
        if (count++ >= MOST_CAUSES && !view->all)
            continue;
        const char *remedy = fatinspect_finding_remedy(finding_at(view, i));
        bool is_last = next == end || (count == MOST_CAUSES && !view->all);
        print_finding(page, view, finding_at(view, i), true);
        print_consequences(page, view, i);
        if (*remedy &&
            (is_last || !same_text(remedy, fatinspect_finding_remedy(finding_at(view, next)))))
            print_wrapped(page, "          Do: ", remedy);
    }
    if (count > MOST_CAUSES && !view->all)
        print(page, "  and %zu more, which --all lists\n", count - MOST_CAUSES);
}

static void print_groups(struct page *page, const struct view *view, const char *title,
                         size_t start, size_t end)
{
    struct names rest = {""};
    size_t count = 0;
    if (title && start < end)
        print(page, "\n%s\n", title);
    for (size_t next = start; start < end; start = next) {
        const fatinspect_finding *first = finding_at(view, start);
        const char *package = fatinspect_finding_package(first);
        while (next < end && same_text(package, fatinspect_finding_package(finding_at(view, next))))
            next = end_of_cause(view, next);
        if (view->all || count++ < MOST_GROUPS)
            print_group(page, view, start, next);
        else
            names_add(&rest,
                      label_of("%s (%s)", package ? package : "other files",
                               fatinspect_finding_code(first))
                          .s,
                      MOST_PACKAGES);
    }
    if (rest.count)
        print(page, "\n");
    names_print(page, &rest, "More with --all: ", MOST_PACKAGES);
}

void print_diagnosis(struct page *page, const fatinspect_report *report,
                     const fatinspect_survey *survey, bool all)
{
    struct view *view =
        &(struct view){report, survey, "", all, fatinspect_survey_error(survey) != NULL};
    size_t causes = fatinspect_survey_cause_count(view->survey);
    size_t count = 0;
    while (finding_at(view, count))
        count++;
    print_setting(page, view);
    print_packages(page, view);
    const char *headline = fatinspect_survey_headline(view->survey);
    size_t next = headline ? end_of_cause(view, 0) : 0;
    if (headline)
        print_first_cause(page, view, headline);
    print_groups(page, view, next ? "Can also cause the error:" : "Could cause the error:", next,
                 causes);
    next = next > causes ? next : causes;
    print_groups(page, view,
                 next                   ? "Other findings:"
                 : view->has_error_text ? "Findings that are not known to cause the error:"
                                        : NULL,
                 next, count);

    print(page, "\n");
    const fatinspect_fact *fact;
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_INTENDED, &i));)
        print_wrapped(page, "Gaps:     ", fatinspect_fact_note(fact));
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_UNCHECKED, &i));)
        print_wrapped(page, "Skipped:  ", fatinspect_fact_note(fact));
    print_wrapped(page, "Result:   ", fatinspect_survey_conclusion(view->survey));
}

static void json_fact(struct json *json, const fatinspect_survey *survey,
                      const fatinspect_fact *fact)
{
    fatinspect_topic topic = fatinspect_fact_topic(fact);
    json_open_object(json, NULL);
    json_add_string(json, "topic", fatinspect_topic_name(topic));
    json_add_string(json, "path", fatinspect_fact_path(fact));
    json_layer(json, "layer", fatinspect_fact_layer(fact));
    json_add_string(json, "package", fatinspect_fact_package(fact));
    json_add_version(json, "toolkit", fatinspect_fact_toolkit(fact));
    json_add_string(json, "note", fatinspect_fact_note(fact));
    if (topic == FATINSPECT_TOPIC_PACKAGE || topic == FATINSPECT_TOPIC_BINARY) {
        const fatinspect_device *device;
        json_open_array(json, "verdicts");
        for (size_t i = 0; (device = fatinspect_survey_device(survey, i)); i++) {
            json_open_inline_object(json);
            json_add_string(json, "gpu", fatinspect_device_target(device));
            json_add_string(json, "verdict",
                            fatinspect_verdict_name(fatinspect_fact_verdict(fact, i)));
            json_add_string(json, "works", fatinspect_works_name(fatinspect_fact_works(fact, i)));
            json_close(json);
        }
        json_close(json);
    }
    json_close(json);
}

void write_diagnosis_json(FILE *out, const fatinspect_report *report,
                          const fatinspect_survey *survey)
{
    struct json json;
    json_start(&json, out);
    const fatinspect_device **devices = NULL;
    size_t count = 0;
    for (; fatinspect_survey_device(survey, count); count++) {
        devices = grow(devices, count, sizeof(fatinspect_device *));
        devices[count] = fatinspect_survey_device(survey, count);
    }
    json_gpus(&json, &(struct gpus){devices, count});
    json_report_outcomes(&json, &(struct gpus){devices, count}, report);
    free(devices);
    json_add_string(&json, "headline", fatinspect_survey_headline(survey));
    json_add_string(&json, "conclusion", fatinspect_survey_conclusion(survey));
    json_add_string(&json, "error", fatinspect_survey_error(survey));
    json_add_optional(
        &json, "cause_count",
        fatinspect_survey_error(survey) ? (int64_t)fatinspect_survey_cause_count(survey) : -1);
    json_findings(&json, report, 0);
    json_open_array(&json, "facts");
    for (size_t i = 0; fatinspect_survey_fact(survey, i); i++)
        json_fact(&json, survey, fatinspect_survey_fact(survey, i));
    json_close(&json);
    json_close(&json);
}
