// Runs that are interrupted between system calls, and code that is hard to translate.
#include "scenario.h"
#include <immintrin.h>
#include <setjmp.h>
#include <ucontext.h>

static volatile uint64_t counter, samples, mixed;

static void sample(int, siginfo_t *, void *context)
{
    mixed = mixed * 31 + counter + ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    samples++;
}

static void start_sampling(void)
{
    handle(SIGALRM, sample, SA_RESTART);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);
}

SCENARIO(timer_in_loop)
{
    for (start_sampling(); samples < 30;)
        counter++;
    SHOW(mixed);
}

static void *race(UNUSED void *argument)
{
    for (int i = 0; i < 300; i++)
        counter = counter * 3 + digest(&i, sizeof i);
    return NULL;
}

SCENARIO(data_race)
{
    pthread_t one = start(race, NULL), other = start(race, NULL);
    race(NULL), join(one), join(other);
    SHOW(counter);
}

static volatile long *ball;

static void *play(void *side)
{
    uint64_t spins = 0;
    for (long mine = (long)side; mine < 12; mine += 2, ++*ball)
        while (*ball != mine)
            spins++;
    return (void *)spins;
}

SCENARIO(spinning_threads)
{
    ball = map(PAGE, MAP_PRIVATE, -1);
    pthread_t other = start(play, (void *)1);
    SHOW(play(0)), SHOW(join(other));
}

SCENARIO(spinning_processes)
{
    ball = map(PAGE, MAP_SHARED, -1);
    pid_t other = IN_CHILD(SHOW(play((void *)1)));
    SHOW(play(0));
    CHECK(reap(other) == 0);
}

// Samples of code to copy. They are data, so that nothing patches them.
#define CODE(name, text)                                                                            \
    __asm__(".pushsection .rodata; " #name ": " text "; " #name "_end: .popsection");               \
    extern const char name[], name##_end[]
#define PLACE(at, name) ((uint32_t(*)(void))memcpy(at, name, name##_end - name))

CODE(constant, "mov $0, %eax; ret");
CODE(time_stamp, "rdtsc; ret");
CODE(rewrites_next, "incl 1f+1(%rip); 1: mov $0, %eax; ret");
CODE(far_return, "lretq");

static char *writable_code(void)
{
    return mmap(NULL, 2 * PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SCENARIO(rewritten_code)
{
    // The instruction lies across two pages.
    char *code = writable_code() + PAGE - 2;
    uint32_t (*call)(void) = PLACE(code, constant);
    start_sampling();
    for (uint32_t version = 0; samples < 10; version++, counter++)
        memcpy(code + 1, &version, 4), CHECK(call() == version);
    SHOW(mixed);
}

SCENARIO(code_rewrites_its_next_instruction)
{
    uint32_t (*call)(void) = PLACE(writable_code(), rewrites_next);
    for (uint32_t round = 1; round < 100; round++)
        CHECK(call() == round);
}

SCENARIO(generated_time_stamp)
{
    char *code = map(PAGE, MAP_PRIVATE, -1);
    uint32_t (*call)(void) = PLACE(code, time_stamp);
    CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
    SHOW(call());
}

SCENARIO(remapped_code)
{
    char *code = writable_code();
    for (uint32_t version = 0; version < 40; version++) {
        if (version % 2)
            CHECK(mprotect(code, PAGE, READ_WRITE) == 0);
        else
            CHECK(munmap(code, PAGE) == 0 && mmap(code, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == code);
        uint32_t (*call)(void) = PLACE(code, constant);
        memcpy(code + 1, &(uint32_t){version / 3}, 4);
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0 && call() == version / 3);
    }
    CHECK(mprotect(code, PAGE, PROT_READ) == 0 && reap(IN_CHILD(((void (*)(void))code)())) == 128 + SIGSEGV);
}

SCENARIO(code_with_a_writable_alias)
{
    int file = memfd_create("code", 0);
    CHECK(ftruncate(file, PAGE) == 0);
    char *alias = map(PAGE, MAP_SHARED, file);
    uint32_t (*call)(void) = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    PLACE(alias, constant);
    for (uint32_t version = 0; version < 100; version++)
        memcpy(alias + 1, &version, 4), CHECK(call() == version);
}

SCENARIO(more_code_than_the_cache_holds)
{
    const size_t functions = 400000, size = 8;
    char *code = map(functions * size, MAP_PRIVATE, -1);
    for (uint32_t number = 0; number < functions; number++)
        PLACE(code + number * size, constant), memcpy(code + number * size + 1, &number, 4);
    CHECK(mprotect(code, functions * size, PROT_READ | PROT_EXEC) == 0);
    for (uint32_t number = 0; number < functions; number++)
        CHECK(((uint32_t(*)(void))(code + number * size))() == number);
}

SCENARIO(untranslatable) { PLACE(writable_code(), far_return)(); }

static greg_t seen[NGREG];

// Goes on at the address in r15, with the stack pointer in r14.
static void note_and_skip(int, siginfo_t *, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    memcpy(seen, registers, sizeof seen);
    registers[REG_RIP] = registers[REG_R15], registers[REG_RSP] = registers[REG_R14];
}

// The handler must see the instruction's own address, and the registers that translations borrow.
#define FAULTS(setup, instruction, offset)                                                                         \
    do {                                                                                                           \
        long pc, stack;                                                                                            \
        __asm__ volatile("lea 1f(%%rip), %%rbx; lea 2f(%%rip), %%r15; mov %%rsp, %%r14; sub $256, %%rsp;" setup    \
                         "; mov %%rsp, %%rdx; 1: " instruction "; 2:"                                              \
                         : "=b"(pc), "=d"(stack)                                                                   \
                         : "a"(11), "c"(22), "S"(33), "D"(44)                                                      \
                         : "r8", "r14", "r15", "memory", "cc");                                                    \
        CHECK(seen[REG_RIP] == pc + offset && seen[REG_RSP] == stack);                                             \
        CHECK(seen[REG_RAX] == 11 && seen[REG_RCX] == 22 && seen[REG_RSI] == 33 && seen[REG_RDI] == 44);           \
    } while (0)

SCENARIO(faults_show_the_programs_state)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = map(16 * PAGE, MAP_PRIVATE, -1), .ss_size = 16 * PAGE}, NULL) == 0);
    for (int *number = (int[]){SIGSEGV, SIGILL, SIGFPE, SIGTRAP, SIGBUS, 0}; *number; number++)
        handle(*number, note_and_skip, SA_ONSTACK);
    FAULTS("nop", "mov (%%rax), %%r8", 0);
    FAULTS("nop", "mov %%esi, constant(%%rip)", 0);
    FAULTS("nop", "jmp *(%%rcx)", 0);
    FAULTS("mov $64, %%esp", "call *%%r15", 0);
    FAULTS("mov $64, %%esp", "call 2f", 0);
    FAULTS("mov $64, %%esp", "ret", 0);
    FAULTS("movabs $0x4141414141414141, %%r8; push %%r8", "ret", 0);
    FAULTS("movabs $0x4141414141414141, %%r8", "jmp *%%r8", 0);
    FAULTS("xor %%r8d, %%r8d", "div %%r8", 0);
    FAULTS("nop", "rep movsb", 0);
    FAULTS("nop", "ud2", 0);
    FAULTS("nop", "int3; jmp 2f; nop", 1);
}

static ucontext_t caller, coroutine;
static jmp_buf escape;

static void produce(void)
{
    for (;; counter++)
        swapcontext(&coroutine, &caller);
}

__attribute__((noinline)) static void descend(int depth)
{
    if (depth == 0 && counter != 0)
        longjmp(escape, 1);
    if (depth > 0)
        descend(depth - 1);
    samples += 0;
}

SCENARIO(other_stacks)
{
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = map(32 * PAGE, MAP_PRIVATE, -1), .ss_size = 32 * PAGE};
    makecontext(&coroutine, produce, 0);
    for (start_sampling(); samples < 10;)
        if (swapcontext(&caller, &coroutine), !setjmp(escape))
            descend(5000);
    SHOW(mixed);
}

#define SUMS(name, feature, type, add, ones)                                    \
    __attribute__((target(feature))) static void *name(UNUSED void *argument)   \
    {                                                                           \
        type sum = ones(0);                                                     \
        uint64_t rounds = 0;                                                    \
        for (; samples < 20; rounds++)                                          \
            sum = add(sum, ones(3));                                            \
        for (size_t lane = 0; lane < sizeof sum / 8; lane++)                    \
            CHECK((uint64_t)sum[lane] == 3 * rounds);                           \
        return (void *)rounds;                                                  \
    }
SUMS(sum_256, "avx2", __m256i, _mm256_add_epi64, _mm256_set1_epi64x)
SUMS(sum_512, "avx512f", __m512i, _mm512_add_epi64, _mm512_set1_epi64)

SCENARIO(wide_registers_survive_switches)
{
    start_sampling();
    pthread_t wide = start(__builtin_cpu_supports("avx512f") ? sum_512 : race, NULL);
    pthread_t narrow = start(__builtin_cpu_supports("avx2") ? sum_256 : race, NULL);
    SHOW(join(wide)), SHOW(join(narrow));
}

static _Thread_local uint64_t own;
uint64_t cells[40];

__attribute__((noinline)) void visit(uint64_t round)
{
    ((volatile uint64_t *)cells)[round % 20] = round;
}

SCENARIO(places_to_watch)
{
    printf("~ %p %p %p\n", visit, &cells[7], &own);
    for (uint64_t round = 0; round < 60; round++)
        visit(round);
    uint64_t *to = cells + 20, *from = cells, count = 20;
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    *(volatile uint64_t *)&own = 1;
}

static void *meet_often(void *side)
{
    for (long mine = (long)side; mine < 400; mine += 2, ++*ball)
        for (int spins = 1; *ball != mine; spins++)
            spins % 100000 ? _mm_pause() : (void)usleep(1);
    return NULL;
}

// Each wait ends in a system call before the recorder's patience does.
SCENARIO(brief_spinning)
{
    ball = map(PAGE, MAP_PRIVATE, -1);
    pthread_t other = start(meet_often, (void *)1);
    meet_often(0), join(other);
}
