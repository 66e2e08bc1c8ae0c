#include "render/bug_report.h"

#include "render/diagnosis.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MOST_LINES = 60, /* of one list */
    LAST_LINES = 25, /* of the error */
    SHORTEST_NAME = 2
};

struct private_words {
    const char *homes[2];
    const char *names[4];
};

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c);
}

/* The length of the private words at `at`, with `*public` set to what stands for them; or 0. */
static size_t private_length(const struct private_words *words, const char *text, const char *at,
                             const char **public)
{
    *public = "~";
    for (size_t i = 0; i < COUNT_OF(words->homes); i++) {
        size_t length = words->homes[i] ? strlen(words->homes[i]) : 0;
        length -= length && words->homes[i][length - 1] == '/';
        if (length && (at == text || !is_in_word(at[-1])) &&
            strncmp(at, words->homes[i], length) == 0 && !is_in_word(at[length]))
            return length;
    }
    /* An error may come from another machine, or from another user. */
    static const char *const parents[] = {"/home/", "/Users/"};
    for (size_t i = 0; i < COUNT_OF(parents); i++)
        if (strncmp(at, parents[i], strlen(parents[i])) == 0)
            return strlen(parents[i]) + strcspn(at + strlen(parents[i]), "/:'\"` \n");
    *public = "USER";
    for (size_t i = 0; i < COUNT_OF(words->names); i++) {
        size_t length = words->names[i] ? strlen(words->names[i]) : 0;
        if (length >= SHORTEST_NAME && !same_text(words->names[i], "root") &&
            strncmp(at, words->names[i], length) == 0 && !is_in_word(at[length]) &&
            (at == text || !is_in_word(at[-1])))
            return length;
    }
    return 0;
}

static void put_public(FILE *out, const char *text)
{
    const struct passwd *account = getpwuid(getuid());
    struct private_words words = {{getenv("HOME"), account ? account->pw_dir : NULL},
                                  {getenv("USER"), getenv("LOGNAME"), getenv("SUDO_USER"),
                                   account ? account->pw_name : NULL}};
    for (const char *at = text, *public; *at;) {
        size_t length = private_length(&words, text, at, &public);
        if (length)
            fputs(public, out);
        else
            fputc(*at, out);
        at += length ? length : 1;
    }
}

/* Each line is indented, so that nothing in it can end the block or become markup. */
static void put_block(FILE *out, const char *title, struct memory_stream *text)
{
    memory_stream_close(text);
    if (*text->text)
        fprintf(out, "\n%s\n\n", title);
    for (char *rest = text->text, *line; rest && *rest && (line = strsep(&rest, "\n"));) {
        fputs(*line ? "    " : "", out);
        put_public(out, line);
        fputc('\n', out);
    }
    free(text->text);
}

static void print_last_lines(struct page *page, const char *text)
{
    const char *start = text + strlen(text);
    for (size_t lines = 0; start > text && (start[-1] != '\n' || lines++ < LAST_LINES);)
        start--;
    while (*start) {
        char *line = copy_text(start, strcspn(start, "\r\n"));
        start += strlen(line) + strspn(start + strlen(line), "\r\n");
        print(page, "%.400s\n", plain(page, line));
        free(line);
    }
}

static void print_facts(struct page *page, const fatinspect_survey *survey, fatinspect_topic topic)
{
    const fatinspect_fact *fact;
    for (size_t i = 0, count = 0; count < MOST_LINES && (fact = fatinspect_survey_fact(survey, i));
         i++) {
        if (fatinspect_fact_topic(fact) != topic)
            continue;
        const char *package = fatinspect_fact_package(fact);
        unsigned toolkit = fatinspect_fact_toolkit(fact);
        print(page, "%s", plain(page, fatinspect_fact_note(fact)));
        if (toolkit)
            print(page, " %u.%u", toolkit / 1000, toolkit % 1000 / 10);
        print(page, ": %s\n", plain(page, package ? package : fatinspect_fact_path(fact)));
        count++;
    }
}

void write_bug_report(FILE *out, const fatinspect_report *report, const fatinspect_survey *survey,
                      const fatinspect_diagnosis *request)
{
    const fatinspect_trace *run = request->run ? request->run : request->used;
    const char *error =
        request->error_text || !run ? request->error_text : fatinspect_trace_error_output(run);
    struct utsname system;
    fprintf(out, "### fatinspect doctor\n\nfatinspect %s, on Linux for %s.\n", fatinspect_version(),
            uname(&system) == 0 ? system.machine : "this machine");

    struct memory_stream text;
    memory_stream_open(&text);
    struct page page = page_open(text.out);
    print_diagnosis(&page, report, survey, false);
    put_block(out, "**Diagnosis**", &text);

    memory_stream_open(&text);
    page.out = text.out;
    print_last_lines(&page, error ? error : "");
    put_block(out, "**The end of the error output**", &text);

    memory_stream_open(&text);
    page.out = text.out;
    print_facts(&page, survey, FATINSPECT_TOPIC_LIBRARY);
    print_facts(&page, survey, FATINSPECT_TOPIC_RUNTIME_COMPILER);
    put_block(out, "**CUDA's libraries and compilers in use**", &text);
    page_close(&page);
}
