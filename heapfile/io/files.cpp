#include "heapfile/io/files.h"

#include <cerrno>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

std::string_view without_trailing_slashes(std::string_view path) {
    while (path.size() > 1 && path.back() == '/') {
        path.remove_suffix(1);
    }
    return path;
}

}  // namespace

std::string join_path(std::string_view directory, std::string_view name) {
    std::string path(directory);
    if (!path.empty() && path.back() != '/') {
        path += '/';
    }
    return path.append(name);
}

std::string parent_path(std::string_view path) {
    path = without_trailing_slashes(path);
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) {
        return ".";
    }
    return std::string(without_trailing_slashes(path.substr(0, slash + 1)));
}

std::string_view base_name(std::string_view path) {
    path = without_trailing_slashes(path);
    return path.substr(path.rfind('/') + 1);
}

bool is_within(std::string_view path, std::string_view directory) {
    return path == directory || path.starts_with(join_path(directory, ""));
}

std::optional<ByteVector> try_read_file(FileSystem& fs, const std::string& path,
                                        std::size_t limit) {
    const std::unique_ptr<File> file = fs.try_open(path, OpenMode::read);
    if (!file) {
        return std::nullopt;
    }
    const std::uint64_t size = file->size();
    if (size > limit) {
        throw DataError("\"{}\" has {} bytes; such a file has at most {}", path, size, limit);
    }
    ByteVector content(size);
    content.resize(file->read(0, content));
    return content;
}

ByteVector read_file(FileSystem& fs, const std::string& path, std::size_t limit) {
    std::optional<ByteVector> content = try_read_file(fs, path, limit);
    if (!content) {
        throw IoError("open", path, ENOENT);
    }
    return std::move(*content);
}

void write_file(FileSystem& fs, const std::string& path, Bytes content) {
    const std::unique_ptr<File> file = fs.open(path, OpenMode::overwrite);
    file->write(0, content);
    file->sync();
}

void replace_file(FileSystem& fs, const std::string& path, Bytes content) {
    const std::string draft = path + ".tmp";
    write_file(fs, draft, content);
    fs.rename(draft, path);
    fs.sync_directory(parent_path(path));
}

void copy_contents(File& from, File& to) {
    ByteVector buffer(std::min<std::uint64_t>(from.size(), 1 << 20));
    std::uint64_t offset = 0;
    while (const std::size_t count = from.read(offset, buffer)) {
        to.write(offset, Bytes(buffer).first(count));
        offset += count;
    }
}

void copy_file(FileSystem& fs, const std::string& from, const std::string& to) {
    const std::unique_ptr<File> source = fs.open(from, OpenMode::read);
    const std::unique_ptr<File> target = fs.open(to, OpenMode::overwrite);
    copy_contents(*source, *target);
    target->sync();
}

void make_directories(FileSystem& fs, const std::string& path) {
    if (fs.exists(path)) {
        return;
    }
    const std::string parent = parent_path(path);
    if (parent != path) {
        make_directories(fs, parent);
    }
    fs.make_directory(path);
    fs.sync_directory(parent);
}

void remove_tree(FileSystem& fs, const std::string& path) {
    const std::optional<FileStatus> status = fs.status(path, Links::keep);
    if (status && status->kind == FileKind::directory) {
        for (const DirectoryEntry& entry : fs.list(path)) {
            remove_tree(fs, join_path(path, entry.name));
        }
    }
    fs.remove(path);
}

}  // namespace walkit
