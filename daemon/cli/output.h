#ifndef COMMANDS_OUTPUT_H
#define COMMANDS_OUTPUT_H

#include <jansson.h>

/* On one line, with no line end. */
void print_json(const json_t *value);

/* With a line end. It releases the value. */
void print_json_line(json_t *value);

/* A string without its quotes, a number, or "unknown" for null. */
void print_plain(const json_t *value);

#endif
