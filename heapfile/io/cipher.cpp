#include "heapfile/io/cipher.h"

#include <openssl/evp.h>

#include <array>
#include <cstdlib>

#include "heapfile/base/error.h"
#include "heapfile/io/streams.h"

namespace walkit {
namespace {

class DecryptedStream final : public InputStream {
public:
    DecryptedStream(std::unique_ptr<InputStream> input, std::string_view passphrase,
                    CipherHeader header)
        : input_(std::move(input)) {
        const std::string_view signature = header == CipherHeader::salted ? cipher_signature : "";
        ByteVector start(signature.size() + PKCS5_SALT_LEN);
        if (input_->fill(start) < start.size() || !as_text(start).starts_with(signature)) {
            throw DataError("\"{}\" does not begin as an encrypted file does", input_->path());
        }
        std::array<Byte, EVP_MAX_KEY_LENGTH> key{};
        std::array<Byte, EVP_MAX_IV_LENGTH> vector{};
        require_done(context_ &&
                     EVP_BytesToKey(EVP_aes_256_cbc(), EVP_sha1(), &start[signature.size()],
                                    as_bytes(passphrase).data(),
                                    static_cast<int>(passphrase.size()), 1, key.data(),
                                    vector.data()) > 0 &&
                     EVP_DecryptInit_ex(context_.get(), EVP_aes_256_cbc(), nullptr, key.data(),
                                        vector.data()) == 1);
    }

    const std::string& path() const override { return input_->path(); }

    std::size_t read_next(MutableBytes out) override {
        while (unread_.empty() && !has_ended_) {
            decrypt_more();
        }
        return take_front(unread_, out);
    }

private:
    static constexpr std::size_t step = 32 << 10;

    void require_done(bool done) const {
        if (!done) {
            throw Error("OpenSSL could not decrypt \"{}\"", input_->path());
        }
    }

    void decrypt_more() {
        const std::size_t count = input_->read_next(encrypted_);
        int size = 0;
        if (count > 0) {
            require_done(EVP_DecryptUpdate(context_.get(), plain_.data(), &size, encrypted_.data(),
                                           static_cast<int>(count)) == 1);
        } else if (EVP_DecryptFinal_ex(context_.get(), plain_.data(), &size) != 1) {
            throw DataError(
                "\"{}\" does not decrypt: it is cut short or damaged, or the passphrase is wrong",
                path());
        }
        has_ended_ = count == 0;
        unread_ = Bytes(plain_).first(size);
    }

    std::unique_ptr<InputStream> input_;
    std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_{EVP_CIPHER_CTX_new(),
                                                                        EVP_CIPHER_CTX_free};
    ByteVector encrypted_ = ByteVector(step);
    ByteVector plain_ = ByteVector(step + EVP_MAX_BLOCK_LENGTH);
    Bytes unread_;
    bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<InputStream> open_decrypted(std::unique_ptr<InputStream> input,
                                            std::string_view passphrase, CipherHeader header) {
    return std::make_unique<DecryptedStream>(std::move(input), passphrase, header);
}

std::string repository_passphrase(std::string_view encrypted_path) {
    const char* const passphrase = secure_getenv(passphrase_variable);
    if (passphrase == nullptr || *passphrase == '\0') {
        throw Error("\"{}\" is encrypted; put the repository's passphrase in {}", encrypted_path,
                    passphrase_variable);
    }
    return passphrase;
}

}  // namespace walkit
