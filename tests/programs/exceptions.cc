// Unwinds through translated frames on several threads, one of them OpenMP's.
#include <cstdio>
#include <stdexcept>

static int descend(int depth)
{
    if (depth == 0)
        throw std::runtime_error("bottom");
    return descend(depth - 1) + std::fflush(nullptr);
}

int main()
{
    int caught = 0, order = 0;
#pragma omp parallel for num_threads(3) schedule(dynamic) reduction(+ : caught)
    for (int round = 0; round < 3000; round++) {
        try {
            descend(round % 10);
        } catch (const std::exception &) {
            caught++;
            order = (order * 31 + round) % 1000003;
        }
    }
    std::printf("~ %d\n%d\n", order, caught);
}
