// Each program is a set of scenarios, and its argument names the one to run. One that returns prints "ok".
// Lines that start with '~' may differ between runs, but never between a run and its replay.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, READ_WRITE = PROT_READ | PROT_WRITE };

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
#define FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))
#define SHOW(value) printf("~ %s = %llx\n", #value, (unsigned long long)(value))
#define SHOW_BYTES(object) SHOW(digest(&(object), sizeof(object)))
#define UNUSED __attribute__((unused))

// Runs the statements in a new process, and gives its pid.
#define IN_CHILD(...)       \
    ({                      \
        pid_t pid = fork(); \
        CHECK(pid >= 0);    \
        if (pid == 0) {     \
            __VA_ARGS__;    \
            _exit(0);       \
        }                   \
        pid;                \
    })

#define SCENARIO(name)                                                      \
    static void scenario_##name(void);                                      \
    __attribute__((constructor)) static void offer_##name(int, char **argv) \
    {                                                                       \
        if (argv[1] && !strcmp(argv[1], #name))                             \
            chosen = scenario_##name;                                       \
    }                                                                       \
    static void scenario_##name(void)

static void (*chosen)(void);
static char *program;

static inline _Noreturn void fail(const char *condition, int line)
{
    fprintf(stderr, "line %d: %s does not hold (errno: %m)\n", line, condition);
    _exit(99);
}

static inline uint64_t digest(const volatile void *bytes, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 1000003 + ((const volatile uint8_t *)bytes)[i];
    return sum;
}

static inline uint64_t random_word(void)
{
    uint64_t word;
    CHECK(getrandom(&word, sizeof word, 0) == sizeof word);
    return word;
}

// The status as a shell reports it.
static inline int reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline _Noreturn void *sleep_forever(UNUSED void *argument)
{
    for (;;)
        pause();
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void *map(size_t size, int flags, int file)
{
    void *memory = mmap(NULL, size, READ_WRITE, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static inline int file_with(const char *name, const char *text)
{
    int file = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(pwrite(file, text, strlen(text), 0) == (ssize_t)strlen(text));
    return file;
}

int main(int, char **argv)
{
    program = argv[0];
    setvbuf(stdout, NULL, _IOLBF, 0);
    // The crashes are intended.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    CHECK(chosen);
    chosen();
    puts("ok");
}
