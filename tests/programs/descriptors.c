// Input and output through descriptors.
#include "scenario.h"
#include <dirent.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>

static int ends[2];

static uint64_t send_word(int to)
{
    uint64_t word = random_word();
    CHECK(write(to, &word, sizeof word) == sizeof word);
    return word;
}

static uint64_t receive_word(int from)
{
    uint64_t word;
    CHECK(read(from, &word, sizeof word) == sizeof word);
    return word;
}

SCENARIO(bad_pointers)
{
    char *page = map(2 * PAGE, MAP_PRIVATE, -1), *volatile bad = page + PAGE;
    int file = file_with("data", "0123456789");
    CHECK(mprotect(bad, PAGE, PROT_NONE) == 0 && pipe(ends) == 0);
    // Often enough to get onto the fast path.
    for (int i = 0; i < 100; i++) {
        FAILS(read(file, bad, 4), EFAULT);
        FAILS(write(ends[1], bad, 4), EFAULT);
        FAILS(open(bad, O_RDONLY), EFAULT);
        FAILS(fstat(file, (void *)bad), EFAULT);
        FAILS(readv(file, (void *)bad, 1), EFAULT);
        FAILS(syscall(SYS_clock_gettime, CLOCK_REALTIME, bad), EFAULT);
        CHECK(pread(file, bad - 4, PAGE, 6) == 4 && !memcmp(bad - 4, "6789", 4));
    }
}

SCENARIO(vectors)
{
    int file = file_with("data", "abcde");
    for (int i = 0; i < 100; i++) {
        char head[3] = "..", tail[6] = ".....";
        CHECK(lseek(file, 0, SEEK_SET) == 0 && readv(file, (struct iovec[]){{head, 2}, {NULL, 0}, {tail, 5}}, 3) == 5);
        CHECK(!strcmp(head, "ab") && !strcmp(tail, "cde.."));
    }
    CHECK(writev(1, (struct iovec[]){{"~ in ", 5}, {"pieces\n", 7}}, 2) == 12);
}

SCENARIO(large_transfer)
{
    enum { SIZE = 12 << 20 };
    char *sent = map(SIZE, MAP_PRIVATE, -1), *received = map(SIZE, MAP_PRIVATE, -1);
    CHECK(getrandom(sent, SIZE, 0) == SIZE && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t child = IN_CHILD(CHECK(write(ends[1], sent, SIZE) == SIZE));
    CHECK(recv(ends[0], received, SIZE, MSG_WAITALL) == SIZE && !memcmp(sent, received, SIZE) && reap(child) == 0);
    SHOW(digest(received, SIZE));
}

SCENARIO(passing_descriptors)
{
    union { struct cmsghdr header; char space[CMSG_SPACE(sizeof(int))]; } control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    char byte = 'x';
    struct msghdr message = {
        .msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    int file = file_with("data", "12345678"), copy;
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && sendmsg(ends[1], &message, 0) == 1);
    byte = 0;
    CHECK(recvmsg(ends[0], &message, 0) == 1 && byte == 'x');
    memcpy(&copy, CMSG_DATA(&control.header), sizeof copy);
    CHECK(copy != file && receive_word(copy) == 0x3837363534333231);
}

SCENARIO(message_batches)
{
    uint64_t sent[3], received[3] = {0};
    struct iovec vectors[3];
    struct mmsghdr messages[3];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    for (int i = 0; i < 3; i++) {
        sent[i] = send_word(ends[1]), vectors[i] = (struct iovec){&received[i], 4};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &vectors[i], .msg_iovlen = 1}};
    }
    CHECK(recvmmsg(ends[0], messages, 3, 0, NULL) == 3);
    for (int i = 0; i < 3; i++)
        CHECK(received[i] == (uint32_t)sent[i] && messages[i].msg_len == 4 && messages[i].msg_hdr.msg_flags == MSG_TRUNC);
}

SCENARIO(connection)
{
    struct sockaddr_un address = {AF_UNIX, "socket"}, bound = {0};
    struct ucred peer;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, &address, sizeof address) == 0 && listen(listener, 1) == 0);
    pid_t child = IN_CHILD(CHECK(connect(client, &address, sizeof address) == 0); send_word(client));
    int served = accept(listener, NULL, NULL);
    CHECK(getsockname(served, &bound, &(socklen_t){sizeof bound}) == 0 && !strcmp(bound.sun_path, "socket"));
    CHECK(getsockopt(served, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.pid == child);
    SHOW(receive_word(served));
}

static void *send_later(UNUSED void *argument)
{
    usleep(200), send_word(ends[1]);
    return NULL;
}

SCENARIO(readiness)
{
    int watcher = epoll_create1(0), available;
    struct epoll_event event = {EPOLLIN, {.u64 = 77}};
    CHECK(pipe(ends) == 0 && epoll_ctl(watcher, EPOLL_CTL_ADD, ends[0], &event) == 0);
    for (int i = 0; i < 90; i++) {
        pthread_t sender = start(send_later, NULL);
        struct pollfd polled = {ends[0], POLLIN, 0};
        struct timeval left = {.tv_sec = 100};
        fd_set set;
        FD_ZERO(&set);
        FD_SET(ends[0], &set), FD_SET(ends[1], &set);
        event.data.u64 = 0;
        if (i % 3 == 0)
            CHECK(select(ends[1] + 1, &set, NULL, NULL, &left) == 1 && !FD_ISSET(ends[1], &set));
        else if (i % 3 == 1)
            CHECK(poll(&polled, 1, -1) == 1 && polled.revents == POLLIN);
        else
            CHECK(epoll_wait(watcher, &event, 1, -1) == 1 && event.data.u64 == 77);
        CHECK(ioctl(ends[0], FIONREAD, &available) == 0 && available == 8);
        SHOW(receive_word(ends[0]) + left.tv_usec), join(sender);
    }
}

SCENARIO(counters)
{
    int counter = eventfd(3, 0), timer = timerfd_create(CLOCK_MONOTONIC, 0);
    CHECK(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL) == 0);
    CHECK(receive_word(timer) == 1 && receive_word(counter) == 3);
}

SCENARIO(directories)
{
    char target[8] = "", here[PAGE];
    struct dirent **entries;
    struct statx details;
    CHECK(mkdir("inner", 0700) == 0 && chdir("inner") == 0 && symlink("data", "link") == 0);
    int file = file_with("data", "abc");
    CHECK(scandir(".", &entries, NULL, alphasort) == 4 && !strcmp(entries[3]->d_name, "link"));
    CHECK(readlink("link", target, sizeof target) == 4 && !strcmp(target, "data"));
    CHECK(statx(AT_FDCWD, "link", 0, STATX_ALL, &details) == 0 && details.stx_size == 3);
    struct flock lock = {.l_type = F_WRLCK};
    CHECK(fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK);
    printf("~ %s %x\n", getcwd(here, sizeof here), details.stx_mtime.tv_nsec);
}

SCENARIO(every_number_is_free)
{
    CHECK(close_range(3, ~0U, 0) == 0 && setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 200}) == 0);
    for (int expected = 3; expected < 200; expected++)
        CHECK(dup(0) == expected);
    FAILS(dup(0), EMFILE);
    CHECK(reap(IN_CHILD(SHOW(random_word()))) == 0);
    start(sleep_forever, NULL);
}

SCENARIO(redirected_output)
{
    int saved = dup(1);
    CHECK(dup2(file_with("data", ""), 1) == 1);
    for (int i = 0; i < 100; i++)
        puts("into the file");
    CHECK(dup2(2, 1) == 1 && puts("into stderr") > 0 && dup2(saved, 1) == 1);
    dprintf(saved, "~ through a copy\n");
}

// Each of these prints "moved" without the bytes entering the process.
SCENARIO(sendfile) { CHECK(sendfile(1, file_with("data", "..moved\n"), &(off_t){2}, 100) == 6); }

SCENARIO(splice)
{
    CHECK(pipe(ends) == 0 && write(ends[1], "moved\n", 6) == 6 && splice(ends[0], NULL, 1, NULL, 100, 0) == 6);
}

SCENARIO(copy_file_range)
{
    int file = file_with("data", "moved\n");
    // Like cat, fall back where the kernel or the recorder declines.
    if (copy_file_range(file, NULL, 1, NULL, 100, 0) != 6)
        CHECK(write(1, "moved\n", 6) == 6);
}

SCENARIO(much_random_data)
{
    static char block[1 << 16];
    for (int i = 0; i < 2000; i++) {
        CHECK(getrandom(block, sizeof block, 0) == sizeof block);
        SHOW(digest(block, 16));
    }
}

// The peer pauses half way, while a SIGCHLD comes that nobody handles.
SCENARIO(ignored_signal_shortens_no_transfer)
{
    enum { HALF = 1 << 20 };
    static char data[2 * HALF];
    struct iovec halves[2] = {{data, HALF}, {data + HALF, HALF}};
    struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    for (int way = 0; way < 6; way++) {
        pid_t peer = IN_CHILD(for (int half = 0; half < 2; half++) {
            CHECK((way < 4 ? recv(ends[1], data, HALF, MSG_WAITALL) : write(ends[1], data, HALF)) == HALF);
            if (half == 0)
                usleep(10000), kill(getppid(), SIGCHLD), usleep(10000);
        });
        ssize_t moved = way == 0   ? write(ends[0], data, sizeof data)
                        : way == 1 ? writev(ends[0], halves, 2)
                        : way == 2 ? send(ends[0], data, sizeof data, 0)
                        : way == 3 ? sendmsg(ends[0], &message, 0)
                        : way == 4 ? recv(ends[0], data, sizeof data, MSG_WAITALL)
                                   : recvmsg(ends[0], &message, MSG_WAITALL);
        CHECK(moved == sizeof data && reap(peer) == 0);
    }
}
