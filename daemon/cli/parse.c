/* Parses the command line, by the tables in command.c. */
#include "base/clock.h"
#include "cli/command.h"

#include <getopt.h>
#include <string.h>

/* getopt_long returns WORD for a plain argument, and FIRST_FLAG + i for a flag with no letter. */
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

/* In a ticket command, an unknown option may be a ticket that starts with a dash. A ticket is a
 * secret, so the error must not quote it. */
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

static bool has_first_word(const struct command *command, const char *word)
{
    return span_is((struct span){command->name, strcspn(command->name, " ")}, word);
}

/* Takes the command's name off the front of the arguments. */
static void find_command(struct invocation *invocation)
{
    struct list *words = &invocation->arguments;
    for (const struct command *command = commands; command->name && words->count > 0; command++) {
        const char *space = strchr(command->name, ' ');
        if (!has_first_word(command, words->items[0]) ||
            (space && (words->count < 2 || strcmp(space + 1, words->items[1]) != 0)))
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
        if (has_first_word(command, word))
            return FAIL(error, ERROR_INPUT, "%s needs a second word, as in `likesync %s`", word,
                        command->name);
    return FAIL(error, ERROR_INPUT, "unknown command \"%s\": see `likesync --help`", word);
}
