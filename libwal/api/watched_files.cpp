#include "libwal/api/watched_files.h"

namespace wal {
namespace {

using ReadWatch = std::function<void(std::uint64_t)>;

class WatchedFile final : public walkit::File {
public:
    WatchedFile(std::unique_ptr<walkit::File> inner, const ReadWatch& watch)
        : inner_(std::move(inner)), watch_(&watch) {}

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const walkit::MutableBytes> pieces) const override {
        return watched(inner_->read_pieces(offset, pieces));
    }
    std::size_t read_next(walkit::MutableBytes out) override {
        return watched(inner_->read_next(out));
    }

    const std::string& path() const override { return inner_->path(); }
    std::uint64_t size() const override { return inner_->size(); }
    void write_pieces(std::uint64_t offset, std::span<const walkit::Bytes> pieces) override {
        inner_->write_pieces(offset, pieces);
    }
    void resize(std::uint64_t length) override { inner_->resize(length); }
    void sync() override { inner_->sync(); }
    void will_read(std::uint64_t offset, std::uint64_t length) const override {
        inner_->will_read(offset, length);
    }
    void will_sync(std::uint64_t offset, std::uint64_t length) override {
        inner_->will_sync(offset, length);
    }

private:
    std::size_t watched(std::size_t bytes) const {
        (*watch_)(bytes);
        return bytes;
    }

    std::unique_ptr<walkit::File> inner_;
    const ReadWatch* watch_;
};

class WatchedFileSystem final : public walkit::FileSystem {
public:
    WatchedFileSystem(walkit::FileSystem& inner, ReadWatch watch)
        : inner_(&inner), watch_(std::move(watch)) {}

    std::unique_ptr<walkit::File> try_open(const std::string& path,
                                           walkit::OpenMode mode) override {
        std::unique_ptr<walkit::File> file = inner_->try_open(path, mode);
        return file ? std::make_unique<WatchedFile>(std::move(file), watch_) : nullptr;
    }

    std::vector<walkit::DirectoryEntry> list(const std::string& directory) override {
        return inner_->list(directory);
    }
    std::optional<walkit::FileStatus> status(const std::string& path,
                                             walkit::Links links) override {
        return inner_->status(path, links);
    }
    std::string read_link(const std::string& path) override { return inner_->read_link(path); }
    std::string real_path(const std::string& path) override { return inner_->real_path(path); }
    void will_open(std::span<const std::string> paths) override { inner_->will_open(paths); }
    bool make_directory(const std::string& path) override { return inner_->make_directory(path); }
    void make_link(const std::string& target, const std::string& path) override {
        inner_->make_link(target, path);
    }
    void copy_ownership(const std::string& model, const std::string& path) override {
        inner_->copy_ownership(model, path);
    }
    bool remove(const std::string& path) override { return inner_->remove(path); }
    void rename(const std::string& from, const std::string& to) override {
        inner_->rename(from, to);
    }
    void sync_directory(const std::string& path) override { inner_->sync_directory(path); }
    void disable_sync() override { inner_->disable_sync(); }
    bool syncs() const override { return inner_->syncs(); }

private:
    walkit::FileSystem* inner_;
    ReadWatch watch_;
};

}  // namespace

std::unique_ptr<walkit::FileSystem> watch_reads(walkit::FileSystem& inner,
                                                std::function<void(std::uint64_t)> watch) {
    return std::make_unique<WatchedFileSystem>(inner, std::move(watch));
}

}  // namespace wal
