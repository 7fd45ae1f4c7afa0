// usage: boost_tree THREADS
//
// The tree of benches/pool/tree.c, with a fiber for each node, on Boost.Fiber's work stealing. The
// stacks are of 16 KiB, with no guard.
#include <boost/fiber/all.hpp>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace fibers = boost::fibers;

constexpr int children = 10;

static void visit(std::uint64_t first, std::uint64_t leaves, std::uint64_t *sum) {
    if (leaves == 1) {
        *sum = first;
        return;
    }
    const std::uint64_t each = leaves / children;
    std::uint64_t sums[children] = {};
    fibers::fiber started[children];
    for (int i = 0; i < children; i++)
        started[i] = fibers::fiber(fibers::launch::dispatch, std::allocator_arg,
                                   fibers::fixedsize_stack(16 * 1024), visit, first + i * each,
                                   each, &sums[i]);
    for (int i = 0; i < children; i++) {
        started[i].join();
        *sum += sums[i];
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        std::fputs("usage: boost_tree THREADS\n", stderr);
        return 2;
    }
    const std::uint32_t count = std::stoul(argv[1]);
    fibers::barrier ready(count), done(count);
    const auto join_pool = [&] {
        fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(count);
        ready.wait();
    };
    std::vector<std::thread> threads;
    for (std::uint32_t i = 1; i < count; i++) {
        threads.emplace_back([&] {
            join_pool();
            done.wait();
        });
    }
    join_pool();
    std::uint64_t sum = 0;
    fibers::fiber(visit, 0, 1000000, &sum).join();
    done.wait();
    for (std::thread &thread : threads)
        thread.join();
    std::printf("%llu\n", static_cast<unsigned long long>(sum));
}
