// One run of the engine on an overlay, for the relations that it has chosen.
#pragma once

#include <set>

#include "heapfile/cluster/cluster_overlay.h"
#include "libwal/recovery/recovery.h"
#include "libwal/redo/engine.h"

namespace walkit {

struct OverlayOptions {
    /// Leaves the maps as the source has them.
    bool main_forks_only = false;
    /// Of the main fork. If there are any, all other pages stay as the source has them.
    std::set<BlockNumber> only_blocks;
    /// A page that redo cannot bring forward becomes a lost page (lane.h) and stops nothing.
    bool gives_up_pages = false;
    /// Follows the lengths of the relations that are not chosen.
    bool tracks_lengths = false;
    OutsideLinks links = OutsideLinks::follow;
    /// If set, WAL that is damaged or ends too early is replayed as far as it goes, and this is
    /// told.
    WarningSink accept_shortfall;
};

/// What the WAL did to the length of a main fork.
struct LengthChange {
    std::uint32_t kept = UINT32_MAX;  ///< At most this many of the source's blocks.
    std::uint32_t reached = 0;
    bool is_created = false;
};

struct OverlayResult {
    Reach reach;
    std::map<PageId, std::string> lost_pages;  ///< The first thousand, with the causes.
    /// What stops a recovery that gives up no page, even if a later image replaces that page.
    std::optional<std::string> obstacle;
    std::unordered_map<Locator, LengthChange, LocatorHash> lengths;
};

/// Leaves `overlay` as a data directory whose recovery has stopped at the target. Throws as
/// `recover` does.
OverlayResult replay_on_overlay(ClusterOverlay& overlay, const DataDirectory& stored,
                                const StartingPoint& start, const RecoveryOptions& recovery,
                                const OverlayOptions& options, WorkerPool& pool);

}  // namespace walkit
