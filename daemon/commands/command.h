/* A command takes its parsed command line and prints its results. main.c has the table of them. */
#ifndef COMMANDS_COMMAND_H
#define COMMANDS_COMMAND_H

#include "config/config.h"

enum exit_code { EXIT_DONE, EXIT_NO, EXIT_USAGE, EXIT_SERVER };

enum flag {
    FLAG_PRINT = 1 << 0,
    FLAG_DRAIN = 1 << 1,
    FLAG_JSON = 1 << 2,
    FLAG_WATCH = 1 << 3,
    FLAG_TIMEOUT = 1 << 4,
    FLAG_CONFIG = 1 << 5,
    FLAG_HELP = 1 << 6,
    FLAG_VERSION = 1 << 7,
    FLAG_SUGGEST = 1 << 8,
};

struct invocation {
    const struct command *command;
    struct list arguments; /* strings, after the command's name */
    unsigned flags;
    const char *config_path;
    int64_t timeout_ms;
    struct config *config;
};

typedef bool command_function(const struct invocation *invocation, struct error *error);

struct command {
    const char *name;      /* one word or two */
    const char *arguments; /* a word for each; a last one that ends in "..." may repeat */
    unsigned flags;        /* that it takes, besides those that all do */
    command_function *run;
    const char *summary;
};

command_function command_init, command_run, command_status, command_wait, command_warm,
    command_dead_list;

/* init --suggest */
command_function command_suggest;

/* These call the Redis function of the command's name. */
command_function command_write, command_states, command_number, command_list;

#endif
