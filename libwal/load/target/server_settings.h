// The server's settings that pg_control does not hold, read from its configuration.
#pragma once

#include "heapfile/cluster/data_directory.h"
#include "heapfile/types/varlena.h"

namespace walkit {

struct ConfiguredSettings {
    bool archiving = false;
    ToastCompression toast_compression = ToastCompression::pglz;
    std::string time_zone;  ///< Empty if it is not known.
};

/// From postgresql.conf with its includes, postgresql.auto.conf and the server's last command line.
ConfiguredSettings read_configured_settings(const DataDirectory& directory);

}  // namespace walkit
