#include "heapfile/io/overlay.h"

#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {

Overlay::Overlay(FileSystem& source, std::string root, std::uint64_t memory)
    : source_(&source),
      root_(std::move(root)),
      space_(std::make_shared<SpillSpace>(memory)),
      top_{.is_directory = true, .origin = root_} {
    while (root_.ends_with('/')) {
        root_.pop_back();
    }
}

std::optional<std::string_view> Overlay::inside(std::string_view path) const {
    if (!path.starts_with(root_)) {
        return std::nullopt;
    }
    const std::string_view rest = path.substr(root_.size());
    const bool is_below = rest.starts_with('/') && rest.find("/../") == std::string_view::npos;
    return rest.empty() || is_below ? std::optional(rest) : std::nullopt;
}

Overlay::Node& Overlay::listed(Node& directory) {
    if (directory.is_listed || directory.origin.empty()) {
        return directory;
    }
    for (const DirectoryEntry& entry : source_->list(directory.origin)) {
        const std::string origin = join_path(directory.origin, entry.name);
        FileKind kind = entry.kind;
        if (kind == FileKind::link) {
            const std::optional<FileStatus> target = source_->status(origin, Links::follow);
            kind = target ? target->kind : FileKind::other;
        }
        if (kind != FileKind::other) {
            directory.children[entry.name] =
                std::make_unique<Node>(Node{kind == FileKind::directory, origin});
        }
    }
    directory.is_listed = true;
    return directory;
}

Overlay::Node* Overlay::find(std::string_view relative) {
    Node* node = &top_;
    while (!relative.empty()) {
        const std::string_view name = relative.substr(0, relative.find('/'));
        relative.remove_prefix(std::min(relative.size(), name.size() + 1));
        if (name.empty() || name == ".") {
            continue;
        }
        if (!node->is_directory) {
            return nullptr;
        }
        const auto child = listed(*node).children.find(name);
        if (child == node->children.end()) {
            return nullptr;
        }
        node = child->second.get();
    }
    return node;
}

Overlay::Node* Overlay::find_existing(std::string_view relative) {
    Node* const node = find(relative);
    if (node == nullptr || node->is_directory || node->content) {
        return node;
    }
    const std::optional<FileStatus> origin = source_->status(node->origin, Links::follow);
    if (!origin) {
        return nullptr;  // A running server has removed it.
    }
    node->content = std::make_shared<OverlayContent>(space_, *source_, node->origin, origin->size);
    return node;
}

Overlay::Node* Overlay::parent_to_change(const std::string& path) {
    const std::optional<std::string_view> relative = inside(path);
    if (!relative || relative->empty()) {
        throw IoError("change", path, EROFS);
    }
    Node* const parent = find(relative->substr(0, relative->rfind('/')));
    return parent != nullptr && parent->is_directory ? &listed(*parent) : nullptr;
}

void Overlay::mount(const std::string& path, const std::string& origin) {
    make_directories(*this, parent_path(path));
    const std::scoped_lock lock(mutex_);
    parent_to_change(path)->children[std::string(base_name(path))] =
        std::make_unique<Node>(Node{true, origin});
}

void Overlay::pin(const std::string& path) {
    std::unique_lock lock(mutex_);
    const Node* const node = find_existing(inside(path).value_or(""));
    const std::shared_ptr<OverlayContent> content = node != nullptr ? node->content : nullptr;
    const bool is_directory = node != nullptr && node->is_directory;
    lock.unlock();
    if (is_directory) {
        for (const DirectoryEntry& entry : Overlay::list(path)) {
            pin(join_path(path, entry.name));
        }
    } else if (!content || !content->pin()) {
        remove(path);
    }
}

void Overlay::hold(const std::string& path) {
    std::unique_lock lock(mutex_);
    const Node* const node = find_existing(inside(path).value_or(""));
    if (node == nullptr) {
        lock.unlock();
        remove(path);
    } else if (node->content) {
        node->content->let_origin_vanish();
    }
}

std::unique_ptr<File> Overlay::try_open(const std::string& path, OpenMode mode) {
    const std::optional<std::string_view> relative = inside(path);
    if (!relative && mode == OpenMode::read) {
        return source_->try_open(path, mode);
    }
    const std::scoped_lock lock(mutex_);
    Node* const parent = parent_to_change(path);
    Node* node = find_existing(relative.value_or(""));
    if (node != nullptr && (node->is_directory || mode == OpenMode::create_new)) {
        throw IoError("open", path, node->is_directory ? EISDIR : EEXIST);
    }
    if (node == nullptr || mode == OpenMode::overwrite) {
        if (parent == nullptr || mode == OpenMode::read || mode == OpenMode::update) {
            return nullptr;
        }
        node = (parent->children[std::string(base_name(path))] = std::make_unique<Node>()).get();
        node->content = std::make_shared<OverlayContent>(space_, *source_, "", 0);
    }
    return OverlayContent::open(node->content, path);
}

std::optional<FileStatus> Overlay::status(const std::string& path, Links links) {
    const std::optional<std::string_view> relative = inside(path);
    if (!relative) {
        return source_->status(path, links);
    }
    const std::scoped_lock lock(mutex_);
    const Node* const node = find_existing(*relative);
    if (node == nullptr) {
        return std::nullopt;
    }
    return node->is_directory ? FileStatus{FileKind::directory, 0, 0700}
                              : FileStatus{FileKind::regular, node->content->size(), 0600};
}

std::vector<DirectoryEntry> Overlay::list(const std::string& directory) {
    const std::optional<std::string_view> relative = inside(directory);
    if (!relative) {
        return source_->list(directory);
    }
    const std::scoped_lock lock(mutex_);
    std::vector<DirectoryEntry> entries;
    if (Node* const node = find(*relative); node != nullptr && node->is_directory) {
        for (const auto& [name, child] : listed(*node).children) {
            entries.push_back(
                {name, child->is_directory ? FileKind::directory : FileKind::regular});
        }
    }
    return entries;
}

std::string Overlay::read_link(const std::string& path) {
    if (inside(path)) {
        throw IoError("read the link", path, EINVAL);
    }
    return source_->read_link(path);
}

void Overlay::will_open(std::span<const std::string> paths) {
    std::vector<std::string> origins;
    std::unique_lock lock(mutex_);
    for (const std::string& path : paths) {
        const Node* const node = find(inside(path).value_or(""));
        if (node != nullptr && !node->is_directory && !node->origin.empty()) {
            origins.push_back(node->origin);
        }
    }
    lock.unlock();
    source_->will_open(origins);
}

bool Overlay::make_directory(const std::string& path) {
    if (Overlay::status(path, Links::follow)) {
        return false;
    }
    const std::scoped_lock lock(mutex_);
    Node* const parent = parent_to_change(path);
    if (parent == nullptr) {
        throw IoError("create the directory", path, ENOENT);
    }
    return parent->children.emplace(base_name(path), std::make_unique<Node>(Node{true})).second;
}

void Overlay::make_link(const std::string& /*target*/, const std::string& path) {
    throw IoError("create the link", path, ENOTSUP);
}

bool Overlay::remove(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    Node* const parent = parent_to_change(path);
    return parent != nullptr && parent->children.erase(std::string(base_name(path))) > 0;
}

void Overlay::rename(const std::string& from, const std::string& to) {
    const std::scoped_lock lock(mutex_);
    Node* const old_parent = parent_to_change(from);
    Node* const new_parent = parent_to_change(to);
    if (old_parent == nullptr || new_parent == nullptr ||
        !old_parent->children.contains(base_name(from))) {
        throw IoError("rename", from, ENOENT);
    }
    auto entry = old_parent->children.extract(std::string(base_name(from)));
    new_parent->children[std::string(base_name(to))] = std::move(entry.mapped());
}

}  // namespace walkit
