// Makes cheap system calls, four in each of argv[1] rounds.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int source = open("/dev/zero", O_RDONLY), sink = open("/dev/null", O_WRONLY);
    char block[32];
    struct stat details;
    for (long round = argc > 1 ? atol(argv[1]) : 0; round > 0; round--)
        if (read(source, block, sizeof block) < 0 || write(sink, block, sizeof block) < 0 ||
            fstat(source, &details) < 0 || lseek(sink, 0, SEEK_CUR) < 0)
            return 1;
}
