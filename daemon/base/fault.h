/* Marks a named step at which a test can kill or freeze the daemon. The tests' build of the
 * program links tests/harness/breakpoints.c for this. In the installed program it does nothing. */
#ifndef BASE_FAULT_H
#define BASE_FAULT_H

void fault_point(const char *step);

#endif
