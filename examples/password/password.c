// Asks for a password and hands out a random token, so that no two runs are alike.
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

int main(void)
{
    char answer[64] = "";
    fputs("Password: ", stderr);
    if (!fgets(answer, sizeof answer, stdin) || strcmp(answer, "secret\n") != 0) {
        puts("Access denied");
        return 1;
    }

    unsigned long token;
    if (getrandom(&token, sizeof token, 0) != sizeof token) {
        perror("getrandom");
        return 2;
    }
    fprintf(stderr, "Session token: %016lx\n", token);
    puts("Access granted");
}
