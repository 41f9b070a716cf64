// One file of an overlay: the blocks that were written, over the file that it stands for.
#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "heapfile/io/spill_space.h"

namespace walkit {

/// What all handles of the file share.
class OverlayContent {
public:
    /// `origin` is a path in `source`, of a file with `size` bytes. It may be empty if that is 0.
    OverlayContent(std::shared_ptr<SpillSpace> space, FileSystem& source, std::string origin,
                   std::uint64_t size);
    OverlayContent(const OverlayContent&) = delete;
    OverlayContent& operator=(const OverlayContent&) = delete;
    ~OverlayContent();

    std::uint64_t size() const;
    /// Reads the origin now, to its present end, and never again. False if it has gone.
    bool pin();
    /// From now on, an origin that has gone reads as zeros.
    void let_origin_vanish() { may_vanish_ = true; }

    static std::unique_ptr<File> open(std::shared_ptr<OverlayContent> content, std::string path);

private:
    class Handle;

    std::shared_ptr<SpillSpace> space_;
    FileSystem* source_;
    std::string origin_;
    mutable std::shared_mutex mutex_;
    bool may_vanish_ = false;
    std::uint64_t size_;
    std::uint64_t origin_size_;  ///< How much of the origin still counts. Zeros follow.
    std::unordered_map<std::uint64_t, SpillSpace::Slot> blocks_;
};

}  // namespace walkit
