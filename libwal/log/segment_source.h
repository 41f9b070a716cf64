// Where segments and history files come from. Every method may be called from several threads.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libwal/log/format.h"

namespace walkit {

/// One segment's plain bytes.
class Segment {
public:
    Segment() = default;
    Segment(const Segment&) = delete;
    Segment& operator=(const Segment&) = delete;
    virtual ~Segment() = default;

    /// The file that it came from, for messages.
    virtual const std::string& path() const = 0;
    /// Whether its name says that it was still being written, so that it may be short.
    virtual bool is_partial() const = 0;
    /// Fills the pieces one after another. Returns fewer bytes only where the segment's data ends.
    virtual std::size_t read_pieces(std::uint64_t offset,
                                    std::span<const MutableBytes> pieces) const = 0;
};

class SegmentSource {
public:
    SegmentSource() = default;
    SegmentSource(const SegmentSource&) = delete;
    SegmentSource& operator=(const SegmentSource&) = delete;
    virtual ~SegmentSource() = default;

    /// The folder, file or command that the user named, for messages.
    virtual const std::string& name() const = 0;
    virtual const LogFormat& format() const = 0;

    /// Null if there is no such segment. Throws DataError if it is there but damaged, and Error
    /// if it cannot be read for another reason. Called for every part of a segment that is read,
    /// so whatever was costly to make is kept for a while.
    virtual std::shared_ptr<const Segment> open(SegmentId id) = 0;
    /// Says which segments will be opened next, nearest first. Some may not exist.
    virtual void expect(std::span<const SegmentId> upcoming) = 0;

    /// Every segment, sorted; nothing if the source can only be asked by name.
    virtual std::optional<std::vector<SegmentId>> list() = 0;
    /// The text of a timeline's history file, if there is one.
    virtual std::optional<std::string> history(TimelineId timeline) = 0;
};

}  // namespace walkit
