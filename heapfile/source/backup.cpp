#include "heapfile/source/backup.h"

#include <algorithm>

namespace walkit {

void add_to_tree(BackupTree& tree, const std::string& path, BackupEntry entry) {
    tree.insert_or_assign(path, std::move(entry));
    for (std::string_view above = path; above.find('/') != std::string_view::npos;) {
        above = above.substr(0, above.rfind('/'));
        if (tree.contains(above)) {
            break;
        }
        tree.emplace(above, BackupEntry{.is_folder = true});
    }
}

std::string confined_path(std::string_view name) {
    constexpr std::size_t longest = 1024;  // The server's own limit.
    if (name.size() > longest) {
        throw DataError("a file's name has {} bytes; the limit is {}", name.size(), longest);
    }
    if (const std::size_t zero = name.find('\0'); zero != std::string_view::npos) {
        throw DataError("the name \"{}\" goes on after a zero byte", name.substr(0, zero));
    }
    std::string path;
    for (std::string_view rest = name; !rest.empty();) {
        const std::string_view part = rest.substr(0, rest.find('/'));
        if (name.starts_with('/') || part == "..") {
            throw DataError("the name \"{}\" leads outside the data directory", name);
        }
        if (!part.empty() && part != ".") {
            path.append(path.empty() ? "" : "/").append(part);
        }
        rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    }
    return path;
}

}  // namespace walkit
