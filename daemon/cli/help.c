#include "cli/help.h"

#include "cli/table.h"

#include <stdio.h>

static void print_flags(unsigned flags)
{
    puts("\nOptions:");
    struct text name = {0};
    for (const struct flag_info *info = flag_infos; info->name; info++) {
        if (!(flags & info->flag))
            continue;
        text_clear(&name);
        if (info->letter)
            text_format(&name, "-%c, ", info->letter);
        text_format(&name, "--%s %s", info->name, info->value ? info->value : "");
        printf("  %-21s%s\n", text_string(&name), info->summary);
    }
    text_free(&name);
}

void help_print(const struct command *command)
{
    if (command) {
        printf("Usage: likesync %s [OPTION...]%s%s\n\n%s.\n", command->name,
               command->arguments[0] ? " " : "", command->arguments, command->summary);
        print_flags(command->flags | FLAGS_OF_ALL);
        return;
    }
    puts("Usage: likesync COMMAND [OPTION...] [ARGUMENT...]\n\n"
         "Keeps likes and follows in Redis and MySQL in step.\n\nCommands:");
    for (command = commands; command->name; command++)
        printf("  %-15s%s\n", command->name, command->summary);
    print_flags(FLAGS_OF_ALL);
    struct text path = {0};
    config_add_installed_path(&path);
    printf("\nThe installed config is %s.\n", text_string(&path));
    text_free(&path);
    puts("`likesync COMMAND --help` gives a command's arguments and options.\n"
         "Exit codes: " EXIT_CODES);
}
