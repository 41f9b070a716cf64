#include "heapfile/base/interrupt.h"

#include <atomic>
#include <csignal>

namespace walkit {
namespace {

std::atomic<bool> interrupt_seen = false;

}  // namespace

void catch_interrupts() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { interrupt_seen = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

bool interrupted() {
    return interrupt_seen;
}

}  // namespace walkit
