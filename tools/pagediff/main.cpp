#include "tools/pagediff/command.h"

int main(int argc, char** argv) {
    return walkit::run_tool(walkit::pagediff_tool(), argc, argv, *walkit::local_file_system());
}
