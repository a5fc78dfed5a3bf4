/* The seam where tests kill or freeze the daemon at an exact step. The tests' own build of the
 * program links another definition; the one that is installed does nothing. */
#ifndef BASE_FAULT_H
#define BASE_FAULT_H

void fault_point(const char *step);

#endif
