#include "heapfile/cluster/unlogged_relations.h"

#include <set>

#include "heapfile/io/files.h"

namespace walkit {
namespace {

enum class MainForks { leave_missing, copy_from_init };

void reset_database(FileSystem& fs, const std::string& path, MainForks main_forks) {
    std::vector<RelationFileName> files;
    std::set<Oid> unlogged;
    for (const DirectoryEntry& entry : fs.list(path)) {
        if (const auto name = parse_relation_file_name(entry.name)) {
            files.push_back(*name);
            if (name->fork == Fork::init) {
                unlogged.insert(name->relation);
            }
        }
    }
    bool has_changed = false;
    for (const RelationFileName file : files) {
        if (file.fork != Fork::init && unlogged.contains(file.relation)) {
            has_changed |= fs.remove(join_path(path, to_string(file)));
        }
    }
    for (const RelationFileName file : files) {
        if (file.fork == Fork::init && main_forks == MainForks::copy_from_init) {
            const RelationFileName main{file.relation, Fork::main, file.segment};
            copy_file(fs, join_path(path, to_string(file)), join_path(path, to_string(main)));
            has_changed = true;
        }
    }
    if (has_changed) {
        fs.sync_directory(path);
    }
}

}  // namespace

void clear_unlogged_relations(const DataDirectory& directory) {
    for (const DatabaseDirectory& database : directory.database_directories()) {
        reset_database(directory.fs(), database.path, MainForks::leave_missing);
    }
}

void reset_unlogged_relations(const DataDirectory& directory) {
    for (const DatabaseDirectory& database : directory.database_directories()) {
        reset_database(directory.fs(), database.path, MainForks::copy_from_init);
    }
}

}  // namespace walkit
