#include "base/thread.h"

#include <stdio.h>
#include <stdlib.h>

pthread_t thread_start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0) {
        fputs("likesync: cannot start a thread\n", stderr);
        abort();
    }
    return thread;
}
