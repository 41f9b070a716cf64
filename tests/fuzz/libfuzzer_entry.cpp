// What libFuzzer calls. The variable WALKIT_FUZZ_TARGET chooses the target.
#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace walkit;
    static const FuzzTarget target = [] {
        const char* name = std::getenv("WALKIT_FUZZ_TARGET");
        return find_fuzz_target(name != nullptr ? name : "");
    }();
    attempt([&] { target(Cursor({data, size})); });
    return 0;
}
