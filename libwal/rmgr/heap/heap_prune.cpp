#include "libwal/rmgr/heap/heap_prune.h"

namespace walkit {
namespace {

namespace combined_flag {
constexpr std::uint8_t is_catalog = 0x02;
constexpr std::uint8_t cleanup_lock = 0x04;
constexpr std::uint8_t has_horizon = 0x08;
constexpr std::uint8_t has_plans = 0x10;
constexpr std::uint8_t has_redirects = 0x20;
constexpr std::uint8_t has_dead = 0x40;
constexpr std::uint8_t has_unused = 0x80;
}  // namespace combined_flag

HeapPrune::Layout prune_layout(const Record& record) {
    if (record.version >= PgVersion::v17) {
        return HeapPrune::Layout::combined;
    }
    if (record.opcode() == 0x10) {
        return HeapPrune::Layout::prune;
    }
    return record.opcode() == 0x20 && record.version >= PgVersion::v14 ? HeapPrune::Layout::vacuum
                                                                       : HeapPrune::Layout::freeze;
}

}  // namespace

std::optional<FreezePlan> FreezePlans::next() {
    if (plans_.at_end()) {
        offsets_.expect_end();
        return std::nullopt;
    }
    Cursor in(plans_.read_bytes(stored_plan_size));
    FreezePlan plan{in.read<Xid>()};
    if (one_per_tuple_) {
        plan.offsets = in.read_array<OffsetNumber>(1);
    }
    plan.infomask2 = in.read<std::uint16_t>();
    plan.infomask = in.read<std::uint16_t>();
    plan.flags = in.read<std::uint8_t>();
    if (!one_per_tuple_) {
        in.align(2);
        plan.offsets = offsets_.read_array<OffsetNumber>(in.read<std::uint16_t>());
    }
    return plan;
}

HeapPrune HeapPrune::decode_header(const Record& record) {
    Cursor in(record.main_data);
    HeapPrune prune;
    prune.layout = prune_layout(record);
    switch (prune.layout) {
        case Layout::prune:
            prune.conflict_xid = in.read<Xid>();
            prune.redirect_count = in.read<std::uint16_t>();
            prune.dead_count = in.read<std::uint16_t>();
            prune.changes_line_pointers = true;
            prune.moves_tuples = true;
            break;
        case Layout::vacuum:
            prune.unused_count = in.read<std::uint16_t>();
            prune.changes_line_pointers = true;
            break;
        case Layout::freeze:
            prune.conflict_xid = in.read<Xid>();
            prune.plan_count = in.read<std::uint16_t>();
            break;
        case Layout::combined: {
            using namespace combined_flag;
            in.skip(1);  // A reason that the server never fills in.
            const auto flags = in.read<std::uint8_t>();
            if ((flags & has_horizon) != 0) {
                prune.conflict_xid = in.read<Xid>();
            }
            prune.combined_flags_ = flags;
            prune.is_catalog = (flags & combined_flag::is_catalog) != 0;
            prune.changes_line_pointers = (flags & (has_redirects | has_dead | has_unused)) != 0;
            prune.moves_tuples = prune.changes_line_pointers && (flags & cleanup_lock) != 0;
            break;
        }
    }
    if (record.version == PgVersion::v16 && prune.layout != Layout::vacuum) {
        prune.is_catalog = in.read_bool();
    }
    in.expect_end();
    return prune;
}

HeapPrune HeapPrune::decode(const Record& record) {
    HeapPrune prune = decode_header(record);
    const BlockRef& ref = record.block(0);
    if (!ref.data.empty() || !ref.apply_image) {
        prune.decode_lists(Cursor(ref.data), record.version);
    }
    return prune;
}

void HeapPrune::decode_lists(Cursor in, PgVersion version) {
    // In the combined layout, each list that is present opens with its own count.
    const auto count_of = [&](std::uint8_t flag, std::uint16_t& count) {
        if ((combined_flags_ & flag) != 0) {
            count = in.read<std::uint16_t>();
        }
        return count;
    };
    count_of(combined_flag::has_plans, plan_count);
    in.align(4);
    const Bytes plans = in.read_bytes(plan_count * FreezePlans::stored_plan_size);
    redirected = in.read_array<Redirect>(count_of(combined_flag::has_redirects, redirect_count));
    dead = in.read_array<OffsetNumber>(count_of(combined_flag::has_dead, dead_count));
    if (layout == Layout::prune) {
        unused_count = static_cast<std::uint16_t>(in.remaining() / sizeof(OffsetNumber));
    }
    unused = in.read_array<OffsetNumber>(count_of(combined_flag::has_unused, unused_count));
    if (plan_count > 0) {
        frozen = FreezePlans(plans, in.read_rest(), version);
    }
    in.expect_end();
    has_lists = true;
}

}  // namespace walkit
