// Which row changes are wanted.
#pragma once

#include "heapfile/catalog/type_catalog.h"
#include "libwal/history/commit_times.h"
#include "libwal/recovery/recovery.h"

namespace walkit {

enum class ChangeKind : std::uint8_t { insert, update, remove, truncate };
inline constexpr std::array<std::string_view, 4> change_kind_names{"insert", "update", "delete",
                                                                   "truncate"};

struct ColumnCondition {
    std::string column;  ///< As typed.
    std::string value;
};

/// A change must meet every condition that is set. An empty list allows all.
struct ChangeRequest {
    std::vector<std::string> databases;
    std::vector<std::string> tables;
    std::vector<Xid> xids;
    /// These three are about a transaction's commit, and choose all of its changes or none.
    std::optional<Lsn> start;
    std::optional<Lsn> end;
    TimeWindow window;
    std::vector<ChangeKind> kinds;
    /// Each must hold of the old row or of the new one.
    std::vector<ColumnCondition> conditions;

    /// The data directory or backup as the user named it, for commands to suggest.
    std::string typed_source;
    bool follow = false;
    /// Values of unknown types in hexadecimal, instead of as unavailable.
    bool raw = false;
    TypeSettings type_settings;
    /// For what the user should know, and what is no fault.
    WarningSink note = [](const std::string& /*text*/) {};
};

}  // namespace walkit
