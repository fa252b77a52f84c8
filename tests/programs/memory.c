// Private and shared mappings.
#include "scenario.h"
#include <semaphore.h>
#include <sys/shm.h>

SCENARIO(private_file)
{
    int file = file_with("data", "original");
    char *text = map(PAGE, MAP_PRIVATE, file), first;
    text[0] = 'O';
    CHECK(!strcmp(text, "Original") && pread(file, &first, 1, 0) == 1 && first == 'o');
    CHECK(madvise(text, PAGE, MADV_DONTNEED) == 0 && !strcmp(text, "original"));
    CHECK(munmap(text, PAGE) == 0 && pwrite(file, "replaced", 8, 0) == 8);
    CHECK(!strcmp(map(PAGE, MAP_PRIVATE, file), "replaced"));
}

SCENARIO(shared_file)
{
    int file = file_with("data", "12345678");
    volatile uint64_t *view = map(PAGE, MAP_SHARED, file), *alias = map(PAGE, MAP_SHARED, file);
    for (int i = 0; i < 100; i++) {
        uint64_t word = random_word(), stored;
        CHECK(pwrite(file, &word, 8, 0) == 8 && *view == word);
        *view = ~word;
        CHECK(*alias == ~word && pread(file, &stored, 8, 0) == 8 && stored == ~word);
    }
    CHECK(msync((void *)view, PAGE, MS_SYNC) == 0);
    SHOW(*view);
}

SCENARIO(truncated_file)
{
    int file = file_with("data", "abcdef");
    char *text = map(2 * PAGE, MAP_SHARED, file);
    CHECK(ftruncate(file, 3) == 0 && !strcmp(text, "abc"));
    CHECK(reap(IN_CHILD(text[PAGE] = 1)) == 128 + SIGBUS);
    CHECK(ftruncate(file, 2 * PAGE) == 0 && text[PAGE]++ == 0);
}

struct table {
    sem_t served, returned;
    uint64_t ball;
};

static void play(struct table *table)
{
    sem_init(&table->served, 1, 0), sem_init(&table->returned, 1, 0);
    pid_t child = IN_CHILD(for (int i = 0; i < 50; i++) {
        sem_wait(&table->served);
        SHOW(table->ball++);
        sem_post(&table->returned);
    });
    for (int i = 0; i < 50; i++) {
        uint64_t ball = table->ball = random_word();
        sem_post(&table->served), sem_wait(&table->returned);
        CHECK(table->ball == ball + 1);
    }
    CHECK(reap(child) == 0);
}

SCENARIO(shared_across_fork) { play(map(PAGE, MAP_SHARED, -1)); }

SCENARIO(system_v)
{
    struct shmid_ds details;
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    void *memory = shmat(segment, NULL, 0);
    CHECK(shmctl(segment, IPC_STAT, &details) == 0 && shmctl(segment, IPC_RMID, NULL) == 0);
    CHECK(memory != (void *)-1 && details.shm_segsz == PAGE);
    play(memory);
    CHECK(shmdt(memory) == 0);
}

SCENARIO(memory_file)
{
    int file = memfd_create("table", 0);
    CHECK(ftruncate(file, PAGE) == 0);
    play(map(PAGE, MAP_SHARED, file));
}

SCENARIO(remap)
{
    uint64_t *memory = map(PAGE, MAP_PRIVATE, -1), word = *memory = random_word();
    for (size_t size = PAGE; size < 1 << 24; size *= 2) {
        memory = mremap(memory, size, 2 * size, MREMAP_MAYMOVE);
        CHECK(memory != MAP_FAILED && *memory == word && memory[size / 8] == 0);
        SHOW(memory);
    }
    void *target = map(PAGE, MAP_PRIVATE, -1);
    CHECK(mremap(memory, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target && *(uint64_t *)target == word);
}

SCENARIO(advice)
{
    char *memory = memset(map(3 * PAGE, MAP_PRIVATE, -1), 1, 3 * PAGE);
    CHECK(madvise(memory, PAGE, MADV_DONTNEED) == 0 && memory[0] == 0);
    CHECK(madvise(memory + PAGE, PAGE, MADV_WIPEONFORK) == 0 && reap(IN_CHILD(_exit(memory[PAGE]))) == 0);
    CHECK(memory[PAGE] == 1 && madvise(memory + 2 * PAGE, PAGE, MADV_FREE) == 0);
    SHOW(memory[2 * PAGE]);
}

SCENARIO(heap_end)
{
    char *start = sbrk(8 * PAGE);
    CHECK(start != (void *)-1);
    start[4 * PAGE] = 1;
    CHECK(brk(start) == 0 && sbrk(8 * PAGE) == start && start[4 * PAGE] == 0);
    SHOW(start);
}

SCENARIO(heap_overflow)
{
    volatile char *volatile block = malloc(8);
    block[8] = 1;
}

SCENARIO(private_file_follows_writes)
{
    int file = file_with("data", "");
    char *text = map(2 * PAGE, MAP_PRIVATE, file);
    CHECK(pwrite(file, "grown", 5, PAGE) == 5 && !strcmp(text + PAGE, "grown"));
    text[0] = 'a';
    CHECK(pwrite(file, "b", 1, 0) == 1 && text[0] == 'a');
}

SCENARIO(read_only_view_follows_writes)
{
    int file = file_with("data", "before");
    CHECK(futimens(file, (struct timespec[2]){{1, 0}, {1, 0}}) == 0);
    char *text = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("data", O_RDONLY), 0);
    CHECK(pwrite(file, "beyond", 6, 0) == 6 && !strcmp(text, "beyond"));
    CHECK(truncate("data", 2) == 0 && !strcmp(text, "be"));
    file_with("data", "a");
    CHECK(!strcmp(text, "a"));
}

SCENARIO(sparse_file)
{
    const size_t size = 1ul << 40;
    int file = memfd_create("sparse", 0);
    CHECK(pwrite(file, "x", 1, size - 1) == 1);
    char *bytes = map(size, MAP_SHARED | MAP_NORESERVE, file);
    CHECK(bytes[size - 1] == 'x' && bytes[size / 2]++ == 0);
    CHECK(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, size / 2, PAGE) == 0 && bytes[size / 2] == 0);
    CHECK(*(char *)mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) == 0);
}

SCENARIO(own_code)
{
    uint64_t before = digest(getppid, 32);
    getppid();
    SHOW(before), SHOW(digest(getppid, 32));
}

__attribute__((noinline)) static int seven(void) { return 7; }
__attribute__((noinline)) static int eight(void) { return 8; }

SCENARIO(generated_code)
{
    int (*code)(void) = mmap(NULL, PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, seven, 16);
    CHECK(code() == 7);
    memcpy(code, eight, 16);
    CHECK(code() == 8);
}

static void *hold_memory(void *started)
{
    void *volatile held = malloc(100);
    sem_post(started);
    sleep_forever(held);
}

// Only the strings are lost: another thread's stack points to its block.
SCENARIO(leak)
{
    sem_t started;
    sem_init(&started, 0, 0), start(hold_memory, &started), sem_wait(&started);
    for (int i = 0; i < 10; i++)
        CHECK(strdup(program));
}

SCENARIO(changed_from_outside)
{
    volatile char *flag = map(PAGE, MAP_SHARED, file_with("mailbox", "0"));
    puts("mapped");
    while (*flag == '0')
        usleep(1000);
}

SCENARIO(file_mapping_grows)
{
    for (int *flags = (int[]){MAP_PRIVATE, MAP_SHARED, 0}; *flags; flags++) {
        int file = file_with(*flags == MAP_SHARED ? "shared" : "private", "first");
        CHECK(pwrite(file, "second", 6, PAGE) == 6);
        char *text = map(PAGE, *flags, file);
        text[0] = 'F';
        text = mremap(text, PAGE, 2 * PAGE, MREMAP_MAYMOVE);
        CHECK(!strcmp(text, "First") && !strcmp(text + PAGE, "second"));
    }
}
