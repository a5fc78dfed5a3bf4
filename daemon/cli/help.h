#ifndef COMMANDS_HELP_H
#define COMMANDS_HELP_H

#include "cli/command.h"

/* Prints the help for one command, or for the program if that is NULL. */
void help_print(const struct command *command);

#endif
