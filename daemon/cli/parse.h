#ifndef COMMANDS_PARSE_H
#define COMMANDS_PARSE_H

#include "cli/command.h"

/* Fills in all but the config. Flags may come anywhere. With --help or --version the command may be
 * NULL, and its arguments are not checked. The invocation borrows `argv`. */
MUST_CHECK bool parse_command_line(int argc, char **argv, struct invocation *invocation,
                                   struct error *error);

#endif
