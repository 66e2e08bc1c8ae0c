#include "render/trace.h"

#include "render/answer_text.h"
#include "render/findings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define INDENT "          "

enum {
    FILES_SHOWN = 12,
    NAME_ROOM = 150
};

static size_t count_findings(const fatinspect_trace *trace, const char *topic,
                             fatinspect_severity least)
{
    size_t count = 0;
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(fatinspect_trace_report(trace), i));
         i++)
        count += has_topic(finding, topic) && fatinspect_finding_severity(finding) >= least;
    return count;
}

static struct label ending_text(const fatinspect_trace *trace)
{
    int status;
    if (!fatinspect_trace_status(trace, &status))
        return label_of("has no recorded exit status");
    return status < 0 ? label_of("was ended by signal %d (%s)", -status, strsignal(-status))
                      : label_of("exited with status %d", status);
}

static void print_headline(struct page *page, const fatinspect_trace *trace)
{
    const char *program = fatinspect_trace_command(trace, 0);
    print(page, "%sfatinspect trace:%s %s %s. ", style(page, STYLE_BOLD), style(page, STYLE_PLAIN),
          plain(page, program ? program : "The program"), ending_text(trace).s);
    if (count_findings(trace, "failure", FATINSPECT_SEVERITY_ERROR))
        print_styled(page, STYLE_BAD, "GPU code failed:", 0);
    else if (count_findings(trace, "failure", FATINSPECT_SEVERITY_WARNING))
        print_styled(page, STYLE_CAUTION, "Calls to the GPU failed, perhaps harmlessly:", 0);
    else if (count_findings(trace, "stub", FATINSPECT_SEVERITY_NOTE))
        print_styled(page, STYLE_CAUTION, "No launch failed, but stubs were launched:", 0);
    else if (!fatinspect_trace_file(trace, 0))
        print(page, "No kernel was seen.");
    else if (count_findings(trace, "unseen", FATINSPECT_SEVERITY_NOTE) ||
             count_findings(trace, "failure", FATINSPECT_SEVERITY_NOTE))
        print(page, "No failed launch was seen.");
    else
        print_styled(page, STYLE_GOOD, "No kernel failed.", 0);
    print(page, "\n");
}

static void print_finding(struct page *page, const fatinspect_finding *finding)
{
    const char *path = fatinspect_finding_path(finding);
    const char *package = fatinspect_finding_package(finding);
    print(page, "\n");
    print_severity(page, fatinspect_finding_severity(finding));
    print(page, "%s\n", plain(page, fatinspect_finding_code(finding)));
    print_wrapped(page, INDENT, fatinspect_finding_message(finding));
    if (path)
        print(page, INDENT "File:    %s\n", plain(page, path));
    if (package)
        print(page, INDENT "Package: %s\n", plain(page, package));
    if (*fatinspect_finding_remedy(finding))
        print_wrapped(page, INDENT "Do:      ", fatinspect_finding_remedy(finding));
}

/* What did no harm comes after the troubles that no error shows. */
static void print_trace_findings(struct page *page, const fatinspect_report *report)
{
    const fatinspect_finding *finding;
    for (int harmless = 0; harmless <= 1; harmless++)
        for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++)
            if (harmless == (fatinspect_finding_severity(finding) == FATINSPECT_SEVERITY_NOTE &&
                             !same_text(fatinspect_finding_code(finding), "jit")))
                print_finding(page, finding);
}

static void print_kernels(struct page *page, const fatinspect_traced_file *file)
{
    const fatinspect_traced_kernel *kernel;
    for (size_t i = 0; (kernel = fatinspect_traced_file_kernel(file, i)); i++) {
        const char *name = fatinspect_traced_kernel_demangled(kernel);
        int error = fatinspect_traced_kernel_cuda_error(kernel);
        print(page, "  %7s %10" PRIu64 " %9s    ", "", fatinspect_traced_kernel_launches(kernel),
              error                                      ? label_of("error %d", error).s
              : fatinspect_traced_kernel_is_stub(kernel) ? "stub"
                                                         : "");
        print_cut(page, name ? name : "(no name)", NAME_ROOM);
    }
}

/* One line of the table. */
struct row {
    const fatinspect_traced_file *file; /* the first of those that it stands for */
    size_t files, kernels;
    uint64_t launches, nanoseconds;
    bool has_failed;
};

/* A compiler can write hundreds of cubins, so those that one library loaded share a line. */
static struct row *rows_of(const fatinspect_trace *trace, bool all, size_t *count)
{
    struct row *rows = NULL;
    const fatinspect_traced_file *file;
    *count = 0;
    for (size_t i = 0; (file = fatinspect_trace_file(trace, i)); i++) {
        const char *loader = all ? NULL : fatinspect_traced_file_loader(file);
        size_t at = loader ? 0 : *count;
        while (at < *count && !same_text(fatinspect_traced_file_loader(rows[at].file), loader))
            at++;
        if (at == *count) {
            rows = grow(rows, (*count)++, sizeof *rows);
            rows[at] = (struct row){file};
        }
        rows[at].files++;
        const fatinspect_traced_kernel *kernel;
        for (size_t j = 0; (kernel = fatinspect_traced_file_kernel(file, j)); j++) {
            rows[at].has_failed |= fatinspect_traced_kernel_cuda_error(kernel) != 0;
            rows[at].kernels += fatinspect_traced_kernel_launches(kernel) != 0;
        }
        rows[at].launches += fatinspect_traced_file_launches(file);
        rows[at].nanoseconds += fatinspect_traced_file_jit_nanoseconds(file);
    }
    return rows;
}

static const char *shown_path(struct page *page, const char *path, bool all)
{
    return path ? plain(page, all ? path : basename(path)) : "an unknown file";
}

static bool has_namesake(const struct row *row, const struct row *rows, size_t count)
{
    const char *path = fatinspect_traced_file_path(row->file);
    for (size_t i = 0; path && i < count; i++) {
        const char *other = fatinspect_traced_file_path(rows[i].file);
        if (other && !same_text(other, path) && same_text(basename(other), basename(path)))
            return true;
    }
    return false;
}

static void print_row(struct page *page, const struct row *row, bool all, bool with_folder)
{
    const char *package = fatinspect_traced_file_package(row->file);
    const char *loader = fatinspect_traced_file_loader(row->file);
    print(page, "  %7zu %10" PRIu64 " %9s  %s%s", row->kernels, row->launches,
          row->nanoseconds ? label_of("%.3f s", (double)row->nanoseconds / 1e9).s : "-",
          fatinspect_traced_file_is_run_time(row->file) ? "from memory, by " : "",
          row->files > 1 ? count_text(row->files, "file").s
                         : shown_path(page, fatinspect_traced_file_path(row->file), with_folder));
    if (loader)
        print(page, ", loaded by %s", shown_path(page, loader, all));
    if (package)
        print(page, " (%s)", plain(page, package));
    if (row->has_failed)
        print(page, ", with a failed call");
    print(page, "\n");
    if (all)
        print_kernels(page, row->file);
}

static void print_table(struct page *page, const fatinspect_trace *trace, bool all)
{
    const fatinspect_device *device;
    print(page, "\nUsed");
    for (size_t i = 0; (device = fatinspect_trace_device(trace, i)); i++)
        print(page, "%s%s", i ? "; and on " : " on ", plain(page, device_text(device).s));
    print(page, ":\n%s  Kernels   Launches Compiling  File%s\n", style(page, STYLE_DIM),
          style(page, STYLE_PLAIN));
    size_t count;
    struct row *rows = rows_of(trace, all, &count);
    size_t shown = all || count <= FILES_SHOWN + 1 ? count : FILES_SHOWN;
    for (size_t i = 0; i < shown; i++)
        print_row(page, &rows[i], all, all || has_namesake(&rows[i], rows, shown));
    if (count > shown)
        print(page, "  and %zu more, which --all lists\n", count - shown);
    free(rows);
}

void print_trace(struct page *page, const fatinspect_trace *trace, bool all)
{
    print_headline(page, trace);
    print_trace_findings(page, fatinspect_trace_report(trace));
    if (fatinspect_trace_file(trace, 0))
        print_table(page, trace, all);
}
