#include "tools/walrows/command.h"

int main(int argc, char** argv) {
    return walkit::run_tool(walkit::walrows_tool(), argc, argv, *walkit::local_file_system());
}
