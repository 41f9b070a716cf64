#include "heapfile/inspect/cluster_position.h"

#include <algorithm>

#include "heapfile/page/page.h"

namespace walkit {
namespace {

/// pg_control names where its checkpoint record starts, but a standby's position is an end.
Lsn checkpoint_end(const ControlFile& control) {
    constexpr std::size_t record_framing = 26;
    constexpr std::size_t short_page_header = 24;
    constexpr std::size_t long_page_header = 40;
    const Lsn end = control.checkpoint_lsn + max_align(record_framing + Checkpoint::stored_size);
    const std::uint64_t next_page = align_up(raw(control.checkpoint_lsn), page_size);
    if (raw(end) <= next_page) {
        return end;
    }
    return end + (next_page % control.segment_size == 0 ? long_page_header : short_page_header);
}

}  // namespace

ClusterPosition ClusterPosition::of(const DataDirectory& cluster) {
    const ControlFile& control = cluster.control();
    const auto needs_recovery = [&](std::string_view reason) {
        return ClusterPosition{
            State::needs_recovery, control.checkpoint.redo,
            fmt::format(R"("{}" still needs recovery ({}))", cluster.root(), reason)};
    };
    if (cluster.fs().exists(cluster.path("backup_label")) || control.backup_start != Lsn::invalid) {
        return needs_recovery("it is a base backup");
    }
    if (control.status != ClusterStatus::shut_down &&
        control.status != ClusterStatus::shut_down_in_recovery) {
        return needs_recovery(fmt::format(R"(its state is "{}")", status_name(control.status)));
    }
    const Lsn restartpoint = checkpoint_end(control);
    if (control.min_recovery_point <= restartpoint) {
        return {State::settled, restartpoint, {}};
    }
    if (control.unix_time == control.checkpoint.unix_time) {
        return {State::replayed, control.min_recovery_point, {}};
    }
    return {State::paused, control.min_recovery_point,
            fmt::format(R"("{}" still needs recovery (a server stopped it at {}, past its )"
                        "restartpoint at {})",
                        cluster.root(), control.min_recovery_point, control.checkpoint_lsn)};
}

}  // namespace walkit
