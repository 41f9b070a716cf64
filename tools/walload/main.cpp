#include "tools/walload/command.h"

int main(int argc, char** argv) {
    return walkit::run_tool(walkit::walload_tool(), argc, argv, *walkit::local_file_system());
}
