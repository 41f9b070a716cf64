// What replaying a run of records will do, as explicit effects. Resource managers add to a plan;
// the engine carries it out, keeping the order of the effects on each page and on the cluster.
#pragma once

#include <vector>

#include "libwal/log/prefetch.h"
#include "libwal/log/record.h"

namespace walkit {

class ClusterState;

/// Changes one page and does no I/O. Throws DataError if the page does not suit the record.
using PageRedo = void (*)(const Record&, const BlockRef&, Page);
using ClusterRedo = void (*)(const Record&, ClusterState&);

/// When a page that redo ran on gets the record's LSN.
enum class Stamp : std::uint8_t {
    always,
    never,
    if_hints_logged,  ///< With checksums or wal_log_hints.
    by_redo,          ///< The redo function sets it, and only if it changed the page.
};

/// What the free space map learns from a heap page afterwards.
enum class FreeSpaceNote : std::uint8_t {
    none,
    if_redone_and_low,  ///< Heap free space, if redo ran and under a fifth of the page is left.
    heap_space,         ///< Heap free space, whenever the page exists.
    page_space,         ///< Plain free space, whenever the page exists.
};

/// The gate before each redo function restores an image, or zeroes a page that the record will
/// initialise, or skips a page that is missing or already has the change. These are its options.
struct Gate {
    Stamp stamp = Stamp::always;
    FreeSpaceNote free_space = FreeSpaceNote::none;
    bool redo_after_image = false;
    /// A missing, new or unreadable page is initialised instead of being skipped.
    bool init_if_missing = false;
    /// A hint that the page is being filled once and can leave the cache soon.
    bool bulk_write = false;
};

struct PageEffect {
    const Record* record;
    const BlockRef* ref;
    PageRedo redo;  ///< Null if the record can only restore an image here.
    Gate gate;
    /// If not 0, the effect is instead to clear these bits for the heap page `ref` in its
    /// visibility map, whose page the record does not name.
    std::uint8_t map_bits_to_clear;
};

struct ClusterEffect {
    const Record* record;
    ClusterRedo redo;
    bool is_barrier;
};

class Plan {
public:
    /// Runs of this many blocks go to one lane, so that their writes can be merged.
    static constexpr std::uint32_t stripe_blocks = 32;

    /// `lanes` is a power of two.
    explicit Plan(std::size_t lanes = 1) : lanes_(lanes) {}

    /// Puts a referenced page through the gate. A record may name one page more than once.
    [[gnu::always_inline]] void change(const Record& record, const BlockRef& ref, PageRedo redo,
                                       Gate gate = {}) {
        add(lane_of(ref.locator, ref.fork, ref.block, lanes_.size()), record, ref, redo, gate, 0);
    }
    /// For a page that the record only locks, or logs only as an image.
    void restore_only(const Record& record, const BlockRef& ref, Gate gate = {}) {
        change(record, ref, nullptr, gate);
    }
    void clear_map_bits(const Record& record, const BlockRef& heap_ref, std::uint8_t bits) {
        add(lane_of(heap_ref.locator, Fork::visibility, {}, lanes_.size()), record, heap_ref,
            nullptr, {}, bits);
    }

    /// Changes state outside the relations. It runs beside page effects, in no order with them.
    void change_cluster(const Record& record, ClusterRedo redo) { add(record, redo, false); }
    /// The same, but after all earlier effects and before all later ones. Only a barrier may use
    /// RelationStorage or change what the gate or the paths of relations depend on.
    void barrier(const Record& record, ClusterRedo redo) { add(record, redo, true); }

    /// Only main forks are striped: a map's pages depend on each other.
    static std::size_t lane_of(const Locator& locator, Fork fork, BlockNumber block,
                               std::size_t lanes) {
        const std::uint32_t stripe = fork == Fork::main ? raw(block) / stripe_blocks : 0;
        return (raw(locator.relation) + raw(fork) + stripe) & (lanes - 1);
    }

    std::size_t lane_count() const { return lanes_.size(); }
    std::span<const PageEffect> lane(std::size_t index) const {
        return std::span(lanes_[index].slots).first(lanes_[index].count);
    }
    std::span<const ClusterEffect> cluster_effects() const { return cluster_; }

    void clear() {
        for (EffectList& effects : lanes_) {
            effects.count = 0;
        }
        cluster_.clear();
    }

private:
    /// Not a plain vector, whose append is too large to be inlined. Aligned, so that two threads'
    /// plans share no cache line.
    struct alignas(cache_line) EffectList {
        std::vector<PageEffect> slots;
        std::size_t count = 0;

        [[gnu::noinline]] void grow() { slots.resize(count + 64); }
    };

    // Field by field: copying a temporary would read it back wider than it was written, a stall.
    [[gnu::always_inline]] void add(std::size_t lane, const Record& record, const BlockRef& ref,
                                    PageRedo redo, Gate gate, std::uint8_t map_bits) {
        EffectList& list = lanes_[lane];
        if (list.count == list.slots.size()) [[unlikely]] {
            list.grow();
        }
        PageEffect& effect = list.slots[list.count++];
        prefetch_to_write(&effect, 3 * cache_line);
        effect.record = &record;
        effect.ref = &ref;
        effect.redo = redo;
        effect.gate = gate;
        effect.map_bits_to_clear = map_bits;
    }
    void add(const Record& record, ClusterRedo redo, bool is_barrier) {
        ClusterEffect& effect = cluster_.emplace_back();
        effect.record = &record;
        effect.redo = redo;
        effect.is_barrier = is_barrier;
    }

    std::vector<EffectList> lanes_;
    std::vector<ClusterEffect> cluster_;
};

}  // namespace walkit
