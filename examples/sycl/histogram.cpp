// A SYCL program: counts the steps of the Collatz sequence for a million numbers, then finds their histogram and the
// longest. It uses device and shared allocations, local memory, atomics and a reduction, and checks its answer on the host.
//
//   icpx -fsycl -Wl,-rpath,"$CONDA_PREFIX/lib" -o histogram examples/sycl/histogram.cpp
//   SYCL_DEVICE_ALLOWLIST= clinker run -- ./histogram
//
// The path is for conda-forge's dpcpp_linux-64. Without the empty variable, DPC++ 2025.3 leaves Clinker's device out
// of its list.

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <sycl/sycl.hpp>
#include <vector>

constexpr size_t NUMBERS = 1 << 20, BINS = 64, STEPS_PER_BIN = 10;

static uint32_t steps_to_one(uint64_t number)
{
    uint32_t steps = 0;
    for (; number != 1; steps++)
        number = number % 2 ? 3 * number + 1 : number / 2;
    return steps;
}

static size_t bin_of(uint32_t steps) { return std::min(steps / STEPS_PER_BIN, BINS - 1); }

template <sycl::memory_scope Scope> static void add(uint32_t &count, uint32_t more)
{
    sycl::atomic_ref<uint32_t, sycl::memory_order::relaxed, Scope>(count).fetch_add(more);
}

int main()
try {
    sycl::queue queue(sycl::property::queue::in_order{});
    std::cout << "On " << queue.get_device().get_info<sycl::info::device::name>() << ", through "
              << queue.get_device().get_platform().get_info<sycl::info::platform::name>() << "\n";

    auto *steps = sycl::malloc_device<uint32_t>(NUMBERS, queue);
    auto *bins = sycl::malloc_shared<uint32_t>(BINS, queue);
    auto *longest = sycl::malloc_shared<uint32_t>(1, queue);
    if (!steps || !bins || !longest) {
        std::cerr << "The device is out of memory\n";
        return 1;
    }
    queue.fill(bins, 0u, BINS);
    queue.fill(longest, 0u, 1);

    queue.parallel_for(sycl::range(NUMBERS), sycl::reduction(longest, sycl::maximum<>()), [=](sycl::id<1> id, auto &most) {
        steps[id] = steps_to_one(id + 1);
        most.combine(steps[id]);
    });
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<uint32_t> own(BINS, handler);
        handler.parallel_for(sycl::nd_range<1>(NUMBERS, BINS), [=](sycl::nd_item<1> item) {
            size_t bin = item.get_local_id(0);
            own[bin] = 0;
            sycl::group_barrier(item.get_group());
            add<sycl::memory_scope::work_group>(own[bin_of(steps[item.get_global_id(0)])], 1);
            sycl::group_barrier(item.get_group());
            add<sycl::memory_scope::device>(bins[bin], own[bin]);
        });
    });
    queue.wait_and_throw();

    std::vector<uint32_t> expected(BINS);
    uint32_t expected_longest = 0;
    for (uint64_t number = 1; number <= NUMBERS; number++) {
        uint32_t count = steps_to_one(number);
        expected[bin_of(count)]++;
        expected_longest = std::max(expected_longest, count);
    }
    bool is_right = *longest == expected_longest && std::equal(expected.begin(), expected.end(), bins);
    size_t commonest = (std::max_element(bins, bins + BINS) - bins) * STEPS_PER_BIN;
    std::cout << "The longest sequence has " << *longest << " steps, and the commonest have " << commonest << " to "
              << commonest + STEPS_PER_BIN - 1 << ". The host " << (is_right ? "agrees" : "DISAGREES") << ".\n";

    for (uint32_t *memory : {steps, bins, longest})
        sycl::free(memory, queue);
    return !is_right;
} catch (const sycl::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
}
