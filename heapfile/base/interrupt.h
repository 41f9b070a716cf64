// Lets long work stop at a safe point after Ctrl-C.
#pragma once

namespace walkit {

/// From now on the first SIGINT or SIGTERM only sets a flag; a second one ends the process.
void catch_interrupts();

bool interrupted();

}  // namespace walkit
