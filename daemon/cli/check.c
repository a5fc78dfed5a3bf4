#include "check/check.h"
#include "cli/command.h"

static void print_findings(const struct findings *findings, bool problems)
{
    for (size_t i = 0; i < findings->items.count; i++) {
        const struct finding *finding = findings->items.items[i];
        if ((finding->severity >= FOUND_PROBLEM) == problems)
            printf("%s: %s\n", problems ? "problem" : "warning", finding->text);
    }
}

bool command_check(const struct invocation *invocation, struct error *error)
{
    struct findings findings = {0};
    bool ok = check_run(invocation->config, &findings, error);
    size_t problems = findings_count(&findings, FOUND_PROBLEM);
    print_findings(&findings, true);
    print_findings(&findings, false);
    if (problems == 0)
        puts("likesync can run with this config");
    findings_free(&findings);
    return ok && (problems == 0 || FAIL(error, ERROR_NO, "%zu problem%s to mend", problems,
                                        problems == 1 ? "" : "s"));
}
