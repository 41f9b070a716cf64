// The members of a dump in the tar format, in the order in which they lie.
#pragma once

#include "heapfile/io/tar_reader.h"

namespace walkit {

class DumpTar {
public:
    explicit DumpTar(std::unique_ptr<File> file)
        : bytes_(std::move(file)), headers_(bytes_, TarHeaders::Trailer::checked) {}

    /// The name of the next member, or nothing at the end.
    std::optional<std::string> next_member();
    /// The content of that member. It can be read until next_member is called again.
    std::unique_ptr<InputStream> open_member();
    bool is_compressed() const { return bytes_.is_compressed(); }

private:
    TarBytes bytes_;
    TarHeaders headers_;
    TarMember member_;
};

}  // namespace walkit
