#include "tests/fuzz/memory_file_system.h"

#include <algorithm>
#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

class MemoryFile final : public File {
public:
    MemoryFile(std::string path, std::shared_ptr<ByteVector> bytes)
        : path_(std::move(path)), bytes_(std::move(bytes)) {}

    const std::string& path() const override { return path_; }
    std::uint64_t size() const override { return bytes_->size(); }

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        Bytes rest = Bytes(*bytes_).subspan(std::min(offset, size()));
        const std::size_t available = rest.size();
        for (const MutableBytes piece : pieces) {
            const std::size_t count = std::min(piece.size(), rest.size());
            copy_bytes(piece.data(), rest.first(count));
            rest = rest.subspan(count);
        }
        return available - rest.size();
    }
    std::size_t read_next(MutableBytes out) override {
        const std::size_t count = read(position_, out);
        position_ += count;
        return count;
    }
    void write_pieces(std::uint64_t offset, std::span<const Bytes> pieces) override {
        for (const Bytes piece : pieces) {
            resize(std::max(size(), offset + piece.size()));
            copy_bytes(bytes_->data() + offset, piece);
            offset += piece.size();
        }
    }
    void resize(std::uint64_t size) override {
        if (size > 16 << 20) {
            throw IoError("write", path_, ENOSPC);
        }
        bytes_->resize(size);
    }
    void sync() override {}
    void will_read(std::uint64_t /*offset*/, std::uint64_t /*length*/) const override {}
    void will_sync(std::uint64_t /*offset*/, std::uint64_t /*length*/) override {}

private:
    std::string path_;
    std::shared_ptr<ByteVector> bytes_;
    std::uint64_t position_ = 0;
};

}  // namespace

void MemoryFileSystem::put(const std::string& path, Bytes content) {
    for (std::string above = parent_path(path); make_directory(above);) {
        above = parent_path(above);
    }
    entries_[path] = std::make_shared<ByteVector>(content.begin(), content.end());
}

std::unique_ptr<File> MemoryFileSystem::try_open(const std::string& path, OpenMode mode) {
    const auto found = entries_.find(path);
    if (found == entries_.end()) {
        if (mode == OpenMode::read || mode == OpenMode::update ||
            !entries_.contains(parent_path(path))) {
            return nullptr;
        }
        put(path, {});
    } else if (!found->second || mode == OpenMode::create_new) {
        throw IoError("open", path, found->second ? EEXIST : EISDIR);
    } else if (mode == OpenMode::overwrite) {
        found->second->clear();
    }
    return std::make_unique<MemoryFile>(path, entries_.at(path));
}

std::optional<FileStatus> MemoryFileSystem::status(const std::string& path, Links /*links*/) {
    const auto found = entries_.find(path);
    if (found == entries_.end()) {
        return std::nullopt;
    }
    return found->second ? FileStatus{FileKind::regular, found->second->size(), 0600}
                         : FileStatus{FileKind::directory, 0, 0700};
}

std::vector<DirectoryEntry> MemoryFileSystem::list(const std::string& directory) {
    std::vector<DirectoryEntry> listed;
    for (const auto& [path, bytes] : entries_) {
        if (path != directory && parent_path(path) == directory) {
            listed.push_back(
                {std::string(base_name(path)), bytes ? FileKind::regular : FileKind::directory});
        }
    }
    return listed;
}

std::string MemoryFileSystem::read_link(const std::string& path) {
    throw IoError("read link", path, EINVAL);
}

bool MemoryFileSystem::make_directory(const std::string& path) {
    return entries_.try_emplace(path).second;
}

void MemoryFileSystem::make_link(const std::string& /*target*/, const std::string& path) {
    throw IoError("make link", path, EPERM);
}

void MemoryFileSystem::rename(const std::string& from, const std::string& to) {
    const auto node = entries_.extract(from);
    if (!node) {
        throw IoError("rename", from, ENOENT);
    }
    entries_[to] = node.mapped();
}

}  // namespace walkit
