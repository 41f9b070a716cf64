// Room for intermediate data: in memory up to a limit, and beyond it in a temporary file.
#pragma once

#include <mutex>

#include "heapfile/io/file_system.h"

namespace walkit {

/// An empty file in $TMPDIR that has no name, so that nothing is left however the process ends.
std::unique_ptr<File> temporary_file();

/// Several threads may use it at once, each on its own slots.
class SpillSpace {
public:
    static constexpr std::size_t slot_size = 8192;
    enum class Slot : std::uint32_t {};

    explicit SpillSpace(std::uint64_t memory);

    /// Its content is arbitrary.
    Slot take();
    void give_back(Slot slot);

    void write(Slot slot, std::size_t offset, Bytes bytes);
    void read(Slot slot, std::size_t offset, MutableBytes out) const;

private:
    static constexpr std::size_t slots_per_slab = 256;
    struct FreeSlab {
        void operator()(Byte* slab) const;
    };

    /// Null for a slot of the file.
    Byte* address_of(Slot slot) const;
    std::uint64_t position_of(Slot slot) const;

    std::mutex mutex_;
    std::vector<std::unique_ptr<Byte, FreeSlab>> slabs_;  ///< Each is allocated at its first use.
    std::unique_ptr<File> file_;
    std::uint32_t slots_made_ = 0;
    std::vector<Slot> free_in_memory_;
    std::vector<Slot> free_in_file_;
};

/// Bytes that are appended and read back, kept in a SpillSpace. Reads may run at once.
class Spool {
public:
    explicit Spool(SpillSpace& space) : space_(&space) {}
    Spool(Spool&& other) noexcept = default;
    Spool& operator=(Spool&& other) = delete;
    ~Spool() { clear(); }

    std::uint64_t size() const { return slots_.size() * SpillSpace::slot_size + tail_.size(); }
    void append(Bytes bytes);
    /// The range must lie inside it.
    void read(std::uint64_t offset, MutableBytes out) const;
    void clear();

private:
    SpillSpace* space_;
    std::vector<SpillSpace::Slot> slots_;
    ByteVector tail_;  ///< Less than a slot, so that a small spool takes none.
};

}  // namespace walkit
