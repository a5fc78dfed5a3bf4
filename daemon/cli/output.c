#include "cli/command.h"

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
}

void print_json_line(json_t *value)
{
    print_json(value);
    putchar('\n');
    json_decref(value);
}

void print_plain(const json_t *value)
{
    if (json_is_string(value))
        fputs(json_string_value(value), stdout);
    else if (json_is_null(value))
        fputs("unknown", stdout);
    else
        print_json(value);
}
