// A directory tree that can be changed at will, over one that is only read. Changes last as long as
// the overlay does. It shows links as what they lead to.
#pragma once

#include <map>

#include "heapfile/io/overlay_file.h"

namespace walkit {

/// Paths outside the root are read from the source, and cannot be written.
class Overlay : public FileSystem {
public:
    /// Keeps up to `memory` bytes of changes in memory, and the rest in $TMPDIR.
    Overlay(FileSystem& source, std::string root, std::uint64_t memory);

    /// Shows the source's directory `origin` at `path`; an empty one if `origin` is empty.
    void mount(const std::string& path, const std::string& origin);
    /// Copies a file, or all below a directory, now: later changes to the source do not show.
    /// It must not have been written yet.
    void pin(const std::string& path);
    /// Fixes the size of a file that a server may cut or remove. What it loses then reads as zeros.
    void hold(const std::string& path);

    std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) override;
    std::optional<FileStatus> status(const std::string& path, Links links) override;
    std::vector<DirectoryEntry> list(const std::string& directory) override;
    std::string read_link(const std::string& path) override;
    std::string real_path(const std::string& path) override { return source_->real_path(path); }
    void will_open(std::span<const std::string> paths) override;

    bool make_directory(const std::string& path) override;
    void make_link(const std::string& target, const std::string& path) override;
    void copy_ownership(const std::string& /*model*/, const std::string& /*path*/) override {}
    /// A directory goes with all that is in it.
    bool remove(const std::string& path) override;
    void rename(const std::string& from, const std::string& to) override;
    void sync_directory(const std::string& /*path*/) override {}
    void disable_sync() override {}
    bool syncs() const override { return false; }

private:
    /// The source is asked about a directory's entries, and a file's size, at their first use.
    struct Node {
        bool is_directory = false;
        std::string origin;
        bool is_listed = false;
        std::map<std::string, std::unique_ptr<Node>, std::less<>> children;
        std::shared_ptr<OverlayContent> content;
    };

    /// What follows the root; nothing for a path that lies outside.
    std::optional<std::string_view> inside(std::string_view path) const;
    // The caller of these holds the mutex.
    Node* find(std::string_view relative);
    Node* find_existing(std::string_view relative);
    Node& listed(Node& directory);
    Node* parent_to_change(const std::string& path);

    FileSystem* source_;
    std::string root_;
    std::shared_ptr<SpillSpace> space_;
    std::mutex mutex_;
    Node top_;
};

}  // namespace walkit
