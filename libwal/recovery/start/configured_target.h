// The recovery_target settings that a backup tool, or a person, left for the server.
#pragma once

#include "heapfile/cluster/configuration.h"
#include "libwal/recovery/recovery.h"

namespace walkit {

class ConfiguredTarget {
public:
    /// Reads the configuration files, which may be out of reach if there is no signal file.
    explicit ConfiguredTarget(const DataDirectory& directory);

    /// The options with which recovery does as the server would; says what it takes or overrides.
    /// Throws Error for settings that the server refuses, and for a delayed standby with no target.
    RecoveryOptions apply_to(RecoveryOptions options) const;
    /// The same as if there were still a signal file, silently. Nothing if that changes no target.
    std::optional<RecoveryOptions> as_before_promotion(RecoveryOptions options) const;

    /// Durably makes recovery.signal, unless there is a signal file. Settings that were not in
    /// force before do not come into force for walreplay by that.
    void leave_signal_file() const;

private:
    bool are_in_force() const;
    std::vector<std::string_view> names_set() const;
    std::string describe() const;
    std::string signal_file_text() const;
    std::optional<RecoveryTarget> read_target() const;
    void take_settings(RecoveryOptions& options) const;

    const DataDirectory* directory_;
    Configuration configuration_;
};

bool has_signal_file(const DataDirectory& directory);

}  // namespace walkit
