// docs/record-types.md against the registry of record types.
#include <fstream>
#include <set>

#include "libwal/rmgr/registry.h"
#include "tests/unit/catch.h"

namespace walkit {
namespace {

template <class Visit>
void for_each_record_type(Visit visit) {
    for (const ResourceManager& manager : resource_managers()) {
        for (const RecordType& type : manager.types()) {
            visit(fmt::format("{}/{}", manager.name, type.name), type);
        }
    }
}

TEST_CASE("The manual names a test for every record type") {
    std::ifstream table("docs/record-types.md");
    std::set<std::string> tested;
    for (std::string line; std::getline(table, line);) {
        if (line.starts_with("| ") && line.find("| `test_") != std::string::npos) {
            tested.insert(line.substr(2, line.find(' ', 2) - 2));
        }
    }
    for_each_record_type([&](const std::string& name, const RecordType& /*type*/) {
        INFO(name << " needs a test; then run ./dev coverage");
        CHECK(tested.contains(name));
    });
}

TEST_CASE("Print the record types, for ./dev coverage", "[.list]") {
    for_each_record_type([](const std::string& name, const RecordType& type) {
        fmt::print("type {} {} {}\n", name, type.since, type.until);
    });
}

}  // namespace
}  // namespace walkit
