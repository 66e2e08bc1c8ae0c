/*
 * The loader does not tell an audit module of every binding: not of those through the global offset
 * table (-fno-plt, Rust, a function pointer), and before glibc 2.35 of none that is made at once.
 * Where a library has such a binding to the driver, the driver's symbol is pointed at the thunk.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Call both before the libraries are relocated. */
void redirect_imports(const struct link_map *library, bool calls_are_told);
/* `library` is NULL once the driver is unloaded. */
void redirect_to_driver(const struct link_map *library);
