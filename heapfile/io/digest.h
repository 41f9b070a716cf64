// The digests that backup tools record for their files.
#pragma once

#include <memory>
#include <string>

#include "heapfile/base/bytes.h"

struct evp_md_ctx_st;

namespace walkit {

enum class DigestKind : std::uint8_t { sha1, sha224, sha256, sha384, sha512 };

class Digest {
public:
    explicit Digest(DigestKind kind);

    Digest& add(Bytes bytes);
    /// In lower case. Nothing can be added afterwards.
    std::string finish_hex();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace walkit
