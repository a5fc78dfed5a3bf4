/* Prints JSON values and the help. */
#include "cli/command.h"
#include "config/load.h"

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
         "Keeps likes and follows in sync between Redis and MySQL.\n\nCommands:");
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
