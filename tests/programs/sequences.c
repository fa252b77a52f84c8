// Runs each of the generated sequences of instructions, and prints the state in which it ends.
#include <stdint.h>
#include <stdio.h>

enum { WORDS = 32 };

// A sequence loads its registers and flags from `state`, and stores them there again.
uint64_t state[WORDS], data[WORDS];
extern void (*const sequences[])(void);

int main(void)
{
    uint64_t seed = 1;
    for (int number = 0; sequences[number]; number++) {
        for (int word = 0; word < WORDS; word++) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            state[word] = seed >> (seed >> 58), data[word] = seed;
        }
        sequences[number]();
        for (int word = 0; word < WORDS; word++)
            printf("%lx/%lx ", state[word], data[word]);
        puts("");
    }
}
