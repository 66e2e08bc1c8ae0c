/*
 * libfatinspect reads the GPU code in CUDA binaries and says whether it runs on a given GPU, and
 * if not, why, and what would help.
 *
 *     fatinspect_error *error = NULL;
 *     char why[FATINSPECT_TEXT_SIZE];
 *     fatinspect_answer *answer = fatinspect_ask("libfoo.so", 0, &error);
 *     puts(answer ? fatinspect_answer_why(answer, why, sizeof why) :
 * fatinspect_error_message(error));
 *
 * Include this header only. It includes one for each topic, and these rules hold for all of them.
 *
 * Ownership. A result that is not const is yours: release it with the free or close function of
 * its type, which accepts NULL. A const result is borrowed, and lives as long as the handle that it
 * came from. Whatever is made from a file must be released before that file or its scan.
 *
 * Failure. A function that can fail takes `fatinspect_error **error` last, and returns NULL or
 * false. It stores an error only where `error` is not NULL and `*error` is, so the first error
 * stays. Given a NULL handle it fails as well, so such calls can be chained and checked once.
 * Getters cannot fail, and need a valid handle; those with an index return NULL past the end.
 * "It does not run" is an answer, never an error.
 *
 * Threads. Any number of threads may use one handle through functions that take it as const. The
 * library starts threads only if fatinspect_options.jobs asks for them, ends them before it
 * returns, and calls your callbacks on your own thread. The exceptions are fatinspect_read_fn
 * and fatinspect_run_fn.
 *
 * Strings. Paths, names and messages can hold any bytes from the inspected file but NUL. Escape
 * them before you show them.
 *
 * Numbers. An arch is a compute capability times ten: 86 is 8.6. CUDA and PTX versions are
 * 1000 * major + 10 * minor, as in cuda.h: 12040 is 12.4. A version of 0 means "not known".
 *
 * Growth. Enums gain values, so give each switch a default. A struct that you fill in starts with
 * its own size: zero it, then set `size` to its sizeof. Zero always selects the default.
 * Everything dates from version 1.0 unless it says otherwise.
 *
 * The library never prints, exits, forks or installs a signal handler, and never runs or dlopens
 * an inspected file.
 */
#ifndef FATINSPECT_H
#define FATINSPECT_H

#include "fatinspect/answer.h"
#include "fatinspect/ask.h"
#include "fatinspect/base.h"
#include "fatinspect/change.h"
#include "fatinspect/check.h"
#include "fatinspect/config.h"
#include "fatinspect/device.h"
#include "fatinspect/diagnosis.h"
#include "fatinspect/error.h"
#include "fatinspect/fatbin.h"
#include "fatinspect/file.h"
#include "fatinspect/fleet.h"
#include "fatinspect/gap.h"
#include "fatinspect/intent.h"
#include "fatinspect/kernel.h"
#include "fatinspect/layer.h"
#include "fatinspect/options.h"
#include "fatinspect/precompile.h"
#include "fatinspect/report.h"
#include "fatinspect/resources.h"
#include "fatinspect/save.h"
#include "fatinspect/scan.h"
#include "fatinspect/session.h"
#include "fatinspect/sizes.h"
#include "fatinspect/slim.h"
#include "fatinspect/summary.h"
#include "fatinspect/trace.h"
#include "fatinspect/works.h"

#endif
