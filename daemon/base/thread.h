#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

/* Like running out of memory, a failure ends the process. */
pthread_t thread_start(void *(*run)(void *), void *argument);

#endif
