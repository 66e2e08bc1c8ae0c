/* Mangled names whose size doubles with every few characters. */
#pragma once

/* How a name refers to its component with this index: "S_", "S0_" and so on. */
const char *reference_to(int index);

/*
 * Types P<x, x>, each made of two of the one before. P is component `pair`, the first x is
 * component `first`, and new components are numbered from `next`.
 */
const char *doubling_types(int pair, int first, int next, int count);
