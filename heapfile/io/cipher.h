// pgBackRest's encryption, which is that of `openssl enc -aes-256-cbc -md sha1`.
#pragma once

#include "heapfile/io/input_stream.h"

namespace walkit {

inline constexpr std::string_view cipher_signature = "Salted__";
inline constexpr const char* passphrase_variable = "PGBACKREST_REPO1_CIPHER_PASS";

/// What precedes the encrypted bytes: the signature and a salt, or the salt alone.
enum class CipherHeader : std::uint8_t { salted, bare_salt };

/// Reading throws DataError if the file is cut short or its end does not decrypt. The cipher has no
/// other check, so a wrong passphrase or a wrong byte may only give wrong bytes.
std::unique_ptr<InputStream> open_decrypted(std::unique_ptr<InputStream> input,
                                            std::string_view passphrase,
                                            CipherHeader header = CipherHeader::salted);

/// The value of passphrase_variable. Without one, throws an Error that names `encrypted_path`.
std::string repository_passphrase(std::string_view encrypted_path);

}  // namespace walkit
