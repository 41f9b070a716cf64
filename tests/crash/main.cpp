// faulty_TOOL FAULT STEP SEED STASH ARGUMENT...
// Runs a tool on a FaultyFileSystem. If the tool gets to its end, STASH/steps lists its steps.
#include <map>

#include "heapfile/io/console.h"
#include "heapfile/io/files.h"
#include "tests/crash/faulty_file_system.h"
#include "tools/common/command_line.h"

namespace walkit {
const Tool& FAULTY_TOOL();
}

int main(int argc, char** argv) try {
    using namespace walkit;
    const std::map<std::string, Fault> faults{{"none", Fault::none},
                                              {"kill", Fault::kill},
                                              {"power", Fault::power},
                                              {"error", Fault::error},
                                              {"full", Fault::full}};
    const std::vector<std::string> own(argv, argv + std::min(argc, 5));
    FaultyFileSystem fs(faults.at(own.at(1)), std::stoull(own.at(2)), std::stoull(own.at(3)),
                        own.at(4));

    const std::string name(FAULTY_TOOL().name);
    std::vector<const char*> arguments{name.c_str()};
    arguments.insert(arguments.end(), argv + own.size(), argv + argc);
    const int status =
        run_tool(FAULTY_TOOL(), static_cast<int>(arguments.size()), arguments.data(), fs);

    const std::unique_ptr<FileSystem> disk = local_file_system();
    disk->disable_sync();
    write_file(*disk, join_path(own[4], "steps"), as_bytes(fs.finish()));
    return status;
} catch (const std::exception& error) {
    walkit::write_stderr(std::string("faulty: ") + error.what() + "\n");
    return 99;
}
