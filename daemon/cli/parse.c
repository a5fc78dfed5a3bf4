#include "base/clock.h"
#include "cli/command.h"
#include "config/load.h"

#include <getopt.h>
#include <string.h>

enum { FLAGS_MAX = 32, FIRST_FLAG = 256, WORD = 1 };

static bool take_flag(const struct flag_info *info, struct invocation *invocation,
                      struct error *error)
{
    invocation->flags |= info->flag;
    void *field = (char *)invocation + info->field;
    if (info->value && strcmp(info->value, DURATION) == 0)
        return duration_parse(optarg, field) ||
               FAIL(error, ERROR_INPUT, "--%s must be " DURATION_HELP ", such as 30s", info->name);
    if (info->value)
        *(const char **)field = optarg;
    return true;
}

/* What looks like an option may then be the ticket, which no message may quote. */
static bool takes_ticket(const struct list *words)
{
    return words->count > 0 && strcmp(words->items[0], "ticket") == 0;
}

static bool read_flags(int argc, char **argv, struct invocation *invocation, struct error *error)
{
    struct option options[FLAGS_MAX + 1] = {0};
    for (int i = 0; flag_infos[i].name; i++)
        options[i] = (struct option){flag_infos[i].name, flag_infos[i].value != NULL, NULL,
                                     flag_infos[i].letter ? flag_infos[i].letter : FIRST_FLAG + i};

    for (int found = 0; (found = getopt_long(argc, argv, "-:c:h", options, NULL)) != -1;) {
        if (found == WORD) {
            list_append(&invocation->arguments, optarg);
            continue;
        }
        if (found == ':')
            return FAIL(error, ERROR_INPUT, "%s needs a value", argv[optind - 1]);
        if (found == '?' && takes_ticket(&invocation->arguments))
            return FAIL(error, ERROR_INPUT, "unknown option: put -- before a ticket with a dash");
        if (found == '?' && optopt > 0 && optopt < FIRST_FLAG)
            return FAIL(error, ERROR_INPUT, "unknown option -%c: see `likesync --help`", optopt);
        if (found == '?')
            return FAIL(error, ERROR_INPUT, "unknown option %s: see `likesync --help`",
                        argv[optind - 1]);
        int i = 0;
        while (options[i].val != found)
            i++;
        if (!take_flag(&flag_infos[i], invocation, error))
            return false;
    }
    while (optind < argc)
        list_append(&invocation->arguments, argv[optind++]);
    return true;
}

static size_t count_words(const char *text)
{
    size_t count = text[0] != '\0';
    for (; *text; text++)
        count += *text == ' ';
    return count;
}

static bool is_named(const struct command *command, const struct list *words)
{
    size_t length = strcspn(command->name, " ");
    if (!span_is((struct span){command->name, length}, words->items[0]))
        return false;
    return !command->name[length] ||
           (words->count > 1 && strcmp(command->name + length + 1, words->items[1]) == 0);
}

/* Takes the command's name off the front of the arguments. */
static void find_command(struct invocation *invocation)
{
    struct list *words = &invocation->arguments;
    for (const struct command *command = commands; command->name && words->count > 0; command++) {
        if (!is_named(command, words))
            continue;
        size_t taken = count_words(command->name);
        words->count -= taken;
        memmove(words->items, words->items + taken, words->count * sizeof(void *));
        invocation->command = command;
        return;
    }
}

static bool check_usage(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    for (const struct flag_info *info = flag_infos; info->name; info++)
        if (invocation->flags & info->flag & ~(command->flags | FLAGS_OF_ALL))
            return FAIL(error, ERROR_INPUT, "%s takes no --%s: see `likesync %s --help`",
                        command->name, info->name, command->name);
    size_t expected = count_words(command->arguments);
    size_t given = invocation->arguments.count;
    size_t least = expected - (strchr(command->arguments, '[') != NULL);
    if (given < least || (given > expected && !strstr(command->arguments, "...")))
        return FAIL(error, ERROR_INPUT, "%s takes %s", command->name,
                    expected > 0 ? command->arguments : "no arguments");
    return true;
}

bool parse_command_line(int argc, char **argv, struct invocation *invocation, struct error *error)
{
    *invocation = (struct invocation){.timeout_ms = 30 * SECOND_MS};
    if (!read_flags(argc, argv, invocation, error))
        return false;
    find_command(invocation);
    if (invocation->flags & (FLAG_HELP | FLAG_VERSION))
        return true;
    if (invocation->command)
        return check_usage(invocation, error);
    if (invocation->arguments.count == 0)
        return FAIL(error, ERROR_INPUT, "name a command: see `likesync --help`");
    const char *word = invocation->arguments.items[0];
    for (const struct command *command = commands; command->name; command++)
        if (span_is((struct span){command->name, strcspn(command->name, " ")}, word))
            return FAIL(error, ERROR_INPUT, "%s needs a second word, as in `likesync %s`", word,
                        command->name);
    return FAIL(error, ERROR_INPUT, "unknown command \"%s\": see `likesync --help`", word);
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
