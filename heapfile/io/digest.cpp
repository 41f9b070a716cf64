#include "heapfile/io/digest.h"

#include <openssl/evp.h>

#include <array>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

void require_digested(bool done) {
    if (!done) {
        throw Error("OpenSSL could not compute a digest");
    }
}

}  // namespace

Digest::Digest(DigestKind kind) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    constexpr std::array methods{EVP_sha1, EVP_sha224, EVP_sha256, EVP_sha384, EVP_sha512};
    const EVP_MD* const method = methods.at(static_cast<std::size_t>(kind))();
    require_digested(context_ && EVP_DigestInit_ex(context_.get(), method, nullptr) == 1);
}

Digest& Digest::add(Bytes bytes) {
    require_digested(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
    return *this;
}

std::string Digest::finish_hex() {
    std::array<Byte, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    require_digested(EVP_DigestFinal_ex(context_.get(), digest.data(), &size) == 1);
    std::string text;
    for (const Byte byte : Bytes(digest).first(size)) {
        text += fmt::format("{:02x}", byte);
    }
    return text;
}

}  // namespace walkit
