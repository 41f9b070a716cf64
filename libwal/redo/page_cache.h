// One lane's pages in memory, up to a fixed number. It belongs to one thread at a time.
#pragma once

#include <cstdlib>
#include <utility>

#include "libwal/redo/relation_files.h"

namespace walkit {

class PageCache {
public:
    using FrameIndex = std::uint32_t;
    static constexpr FrameIndex none = UINT32_MAX;

    struct alignas(64) Frame {
        PageId id;
        bool in_use = false;
        bool dirty = false;
        bool recently_used = false;
        bool filled_once = false;
        Byte* bytes = nullptr;
        FrameIndex next_in_bucket = 0;
        FrameIndex previous_in_relation = 0;
        FrameIndex next_in_relation = 0;

        Page page() const { return Page(bytes); }
    };

    PageCache(RelationFiles& files, std::size_t capacity);

    /// Where the search for a page starts.
    const FrameIndex& bucket(const PageId& id) const { return buckets_[bucket_of(id)]; }
    FrameIndex find(const PageId& id) const {
        FrameIndex index = bucket(id);
        while (index != none && frames_[index].id != id) {
            index = frames_[index].next_in_bucket;
        }
        return index;
    }
    /// The reference holds until the next call of `add`.
    Frame& operator[](FrameIndex index) { return frames_[index]; }
    const Frame& operator[](FrameIndex index) const { return frames_[index]; }
    FrameIndex index_of(const Frame& frame) const {
        return static_cast<FrameIndex>(&frame - frames_.data());
    }
    /// Frees frames for `count` calls of `add` that write nothing out, or for as many as it
    /// returns.
    std::size_t reserve(std::size_t count);
    /// A clean frame, with arbitrary bytes, for a page that is not cached. May write others out.
    Frame& add(const PageId& id);
    /// Forgets a page without writing it.
    void discard(Frame& frame);

    bool is_full_grown() const { return frames_.size() >= capacity_; }
    /// The memory of one page, for another use until `recall_loans`. May write others out.
    Byte* lend();
    void recall_loans();

    /// Marks a page that will probably not be needed again once it is full.
    void mark_filled_once(Frame& frame);
    /// Writes out and forgets such pages that have not changed since `before`, which keeps a bulk
    /// load within a few frames that the processor has cached.
    void evict_filled(Lsn before);

    void write_all();
    /// Both cost what the relation has cached.
    void evict_relation(const Locator& locator);
    void discard_relation(const Locator& locator);

private:
    std::size_t bucket_of(const PageId& id) const {
        const std::uint64_t key =
            (std::uint64_t{raw(id.locator.relation) + (raw(id.locator.database) << 13)} << 32 |
             raw(id.block)) +
            (std::uint64_t{raw(id.fork)} << 29);
        return key * 0x9E3779B97F4A7C15 >> bucket_shift_;
    }
    FrameIndex take_free_frame();
    void grow();
    void rehash();
    void evict_least_used();
    void choose_relation(const Locator& locator);
    void write_chosen();
    void discard_chosen();

    RelationFiles* files_;
    std::size_t capacity_;
    std::vector<std::unique_ptr<Byte, decltype(&std::free)>> slabs_;
    std::vector<Frame> frames_;
    std::vector<FrameIndex> free_frames_;
    std::vector<FrameIndex> buckets_;
    int bucket_shift_ = 0;
    std::unordered_map<Locator, FrameIndex, LocatorHash> first_in_relation_;
    std::vector<FrameIndex> filled_once_;
    std::vector<FrameIndex> loans_;
    std::vector<FrameIndex> chosen_;  ///< The frames that the operation under way works on.
    std::size_t clock_hand_ = 0;
};

}  // namespace walkit
