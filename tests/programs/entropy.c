// Everything that makes two runs differ.
#include "scenario.h"
#include <cpuid.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <x86intrin.h>

SCENARIO(clocks)
{
    struct timespec now, before = {0}, resolution;
    for (int i = 0; i < 500; i++, before = now) {
        CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
        CHECK(now.tv_sec > before.tv_sec || now.tv_nsec >= before.tv_nsec);
    }
    struct timeval day;
    CHECK(gettimeofday(&day, NULL) == 0 && labs(time(NULL) - day.tv_sec) < 60);
    CHECK(clock_getres(CLOCK_REALTIME, &resolution) == 0);
    SHOW(now.tv_nsec), SHOW(day.tv_usec), SHOW(resolution.tv_nsec), SHOW(clock()), SHOW(sched_getcpu());
}

SCENARIO(time_stamp_counter)
{
    uint64_t first = __rdtsc(), sum = 0;
    unsigned core;
    for (int i = 0; i < 500; i++)
        sum += __rdtsc() ^ __rdtscp(&core);
    CHECK(__rdtsc() > first);
    SHOW(sum), SHOW(core);
}

SCENARIO(processor_identity)
{
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    CHECK(d & bit_SSE2);
    SHOW(a), SHOW(b), SHOW(c);
    if (c & bit_OSXSAVE) {
        __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
        CHECK(a & 1);
        SHOW(a);
    }
}

SCENARIO(hardware_random)
{
    uint64_t wide = 0, narrow = -1;
    if (__builtin_cpu_supports("rdrnd")) {
        __asm__ volatile("1: rdrand %0; jnc 1b; 2: rdrand %w1; jnc 2b" : "=r"(wide), "+r"(narrow));
        CHECK(wide != 0 && narrow >> 16 == UINT64_MAX >> 16);
    }
    SHOW(wide), SHOW(narrow);
    if (__builtin_cpu_supports("rdseed")) {
        __asm__ volatile("1: rdseed %k0; jnc 1b" : "+r"(narrow));
        CHECK(narrow >> 32 == 0);
    }
    SHOW(narrow);
}

// Each rdtsc follows a call, which leaves no room for a jump.
SCENARIO(special_instructions_keep_signal_state)
{
    sigset_t all, after;
    sigfillset(&all);
    signal(SIGTRAP, SIG_IGN), signal(SIGSEGV, SIG_IGN);
    sigprocmask(SIG_BLOCK, &all, NULL);
    SHOW(__rdtsc());
    sigprocmask(SIG_BLOCK, NULL, &after);
    CHECK(sigismember(&after, SIGTRAP) && sigismember(&after, SIGSEGV));
    CHECK(signal(SIGTRAP, SIG_DFL) == SIG_IGN && signal(SIGSEGV, SIG_DFL) == SIG_IGN);
}

SCENARIO(kernel_random)
{
    uint64_t word;
    CHECK(read(open("/dev/urandom", O_RDONLY), &word, sizeof word) == sizeof word && word != random_word());
    SHOW(word), SHOW(random_word());
}

SCENARIO(auxiliary_vector)
{
    CHECK(getauxval(AT_PAGESZ) == PAGE && !strcmp((char *)getauxval(AT_EXECFN), program));
    SHOW(digest((void *)getauxval(AT_RANDOM), 16)), SHOW(getauxval(AT_BASE)), SHOW(getauxval(AT_SYSINFO_EHDR));
}

SCENARIO(layout)
{
    char *small = malloc(1), *large = malloc(1 << 24);
    CHECK(small && large);
    SHOW(&small), SHOW(small), SHOW(large), SHOW(&program), SHOW(puts), SHOW(environ), SHOW(&errno);
    free(small), free(large);
}

SCENARIO(identity)
{
    struct utsname names = {0};
    struct sysinfo machine;
    struct rusage usage;
    struct tms spent;
    CHECK(getpid() == gettid() && uname(&names) == 0 && sysinfo(&machine) == 0);
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    SHOW(getpid()), SHOW(getppid()), SHOW(times(&spent)), SHOW(machine.freeram), SHOW_BYTES(names), SHOW_BYTES(usage);
}

static void do_nothing(int, siginfo_t *, void *) {}

SCENARIO(uninitialised_stack)
{
    handle(SIGUSR1, do_nothing, 0);
    for (int i = 0; i < 200; i++)
        random_word(), time(NULL);
    raise(SIGUSR1);
    enum { DEPTH = 32768 };
    SHOW(digest((char *)__builtin_frame_address(0) - DEPTH, DEPTH));
}

SCENARIO(registers_survive_system_calls)
{
    for (uint64_t i = 0; i < 200; i++) {
        uint64_t result, vector, red_zone, rcx, r11, carry = 0;
        __asm__ volatile("movq %[i], %%xmm3; mov %[i], -8(%%rsp); stc; mov %[call], %%eax; syscall; adc $0, %[carry];"
                         "movq %%xmm3, %[vector]; mov -8(%%rsp), %[red_zone]; mov %%r11, %[saved]"
                         : "=&a"(result), "=&c"(rcx), [vector] "=&r"(vector), [red_zone] "=&r"(red_zone),
                           [saved] "=&r"(r11), [carry] "+&r"(carry)
                         : [i] "r"(i), [call] "i"(SYS_getpid)
                         : "r11", "xmm3", "memory");
        CHECK(result == (uint64_t)getpid() && vector == i && red_zone == i && carry == 1);
        if (i % 50 == 0)
            SHOW(rcx), SHOW(r11);
    }
}

__attribute__((noinline)) static uint64_t bare_counter(void) { return __builtin_ia32_rdtsc(); }

SCENARIO(counter_in_a_loop)
{
    uint64_t sum = 0;
    for (int i = 0; i < 20000; i++)
        sum += bare_counter();
    SHOW(sum);
}

// Linux keeps the number of the processor in the limit of a segment.
SCENARIO(segment_limit)
{
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int cpu = 0; cpu < 4; cpu++) {
        cpu_set_t one = {0};
        CPU_SET(cpu, &one);
        if (!CPU_ISSET(cpu, &allowed) || sched_setaffinity(0, sizeof one, &one))
            continue;
        unsigned limit = 77, is_valid;
        __asm__ volatile("lsl %2, %0" : "+r"(limit), "=@ccz"(is_valid) : "r"(0x7b));
        CHECK(is_valid && (int)(limit & 0xfff) == cpu);
        __asm__ volatile("mov $77, %0; lsl %2, %0" : "=&r"(limit), "=@ccz"(is_valid) : "r"(0));
        CHECK(!is_valid && limit == 77);
    }
}
