#include "tools/walreplay/command.h"

int main(int argc, char** argv) {
    return walkit::run_tool(walkit::walreplay_tool(), argc, argv, *walkit::local_file_system());
}
