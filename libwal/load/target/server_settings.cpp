#include "libwal/load/target/server_settings.h"

#include "heapfile/base/ascii.h"
#include "heapfile/catalog/catalog.h"
#include "heapfile/cluster/configuration.h"

namespace walkit {

ConfiguredSettings read_configured_settings(const DataDirectory& directory) {
    const Configuration configuration = Configuration::of_last_start(directory);
    // Without the file, assume archiving: a server that does not archive ignores the marks, but
    // one that does would leave a gap in its archive.
    bool archiving = !configuration.has_main_file() && has_catalogs(directory);
    if (const Configuration::Setting* const mode = configuration.find("archive_mode")) {
        archiving = equal_ignoring_case(mode->value, "always") ||
                    parse_boolean_setting(mode->value).value_or(false);
    }
    const bool uses_lz4 =
        equal_ignoring_case(configuration.value("default_toast_compression"), "lz4");
    const std::string zone = configuration.value("timezone");
    return {archiving, uses_lz4 ? ToastCompression::lz4 : ToastCompression::pglz,
            zone.empty() && configuration.has_main_file() ? "UTC" : zone};
}

}  // namespace walkit
