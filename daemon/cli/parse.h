#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "cli/command.h"

/* Fills in all but the config. Flags may come anywhere. With --help or --version the command may be
 * NULL, and its arguments are not checked. The invocation borrows `argv`. */
MUST_CHECK bool parse_command_line(int argc, char **argv, struct invocation *invocation,
                                   struct error *error);

/* Prints the help for one command, or for the program if that is NULL. */
void help_print(const struct command *command);

#endif
