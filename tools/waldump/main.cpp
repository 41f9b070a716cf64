#include "tools/waldump/command.h"

int main(int argc, char** argv) {
    return walkit::run_tool(walkit::waldump_tool(), argc, argv, *walkit::local_file_system());
}
