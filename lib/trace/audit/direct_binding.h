/*
 * Intercepts the driver calls that the loader does not report to an audit module. These are calls
 * through the global offset table (-fno-plt, Rust, a function pointer), and before glibc 2.35 all
 * symbols that are bound at load time. If a library binds to the driver in such a way, the driver's
 * symbol is changed to point to the thunk.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Call both before the libraries are relocated. */
void redirect_imports(const struct link_map *library, bool calls_are_told);
/* `library` is NULL once the driver is unloaded. */
void redirect_to_driver(const struct link_map *library);
