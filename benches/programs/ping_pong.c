// Two threads wake each other argv[1] times.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static sem_t ping, pong;
static long rounds;

static void *answer(void *result)
{
    for (long round = 0; round < rounds; round++)
        sem_wait(&ping), sem_post(&pong);
    return result;
}

int main(int argc, char **argv)
{
    pthread_t partner;
    rounds = argc > 1 ? atol(argv[1]) : 0;
    if (sem_init(&ping, 0, 0) || sem_init(&pong, 0, 0) || pthread_create(&partner, NULL, answer, NULL))
        return 1;
    for (long round = 0; round < rounds; round++)
        sem_post(&ping), sem_wait(&pong);
    return pthread_join(partner, NULL);
}
