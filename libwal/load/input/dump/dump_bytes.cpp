#include "libwal/load/input/dump/dump_bytes.h"

#include <algorithm>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

constexpr std::size_t dump_buffer_size = 128 << 10;

class CopyRows final : public InputStream {
public:
    CopyRows(DumpBytes& bytes, std::string name) : bytes_(&bytes), name_(std::move(name)) {}
    CopyRows(std::unique_ptr<InputStream> data, std::string name)
        : own_(std::in_place, InputSource{.stream = std::move(data)}),
          bytes_(&*own_),
          name_(std::move(name)) {}

    const std::string& path() const override { return name_; }

    std::size_t read_next(MutableBytes out) override {
        if (has_ended_ || (at_line_start_ && take_end_marker())) {
            return 0;
        }
        std::string_view text = bytes_->peek().substr(0, out.size());
        if (text.empty()) {
            throw DataError("{}: the dump is cut short before the end of these rows", name_);
        }
        for (std::size_t at = text.find('\\', 1); at != std::string_view::npos;
             at = text.find('\\', at + 1)) {
            if (text[at - 1] == '\n' && (at + 1 == text.size() || text[at + 1] == '.')) {
                text = text.substr(0, at);
                break;
            }
        }
        copy_bytes(out.data(), as_bytes(text));
        at_line_start_ = text.back() == '\n';
        bytes_->consume(text.size());
        return text.size();
    }

private:
    bool take_end_marker() {
        const std::string_view text = bytes_->peek(4);
        has_ended_ = text.starts_with("\\.\n") || text.starts_with("\\.\r\n");
        if (has_ended_) {
            bytes_->consume(text.find('\n') + 1);
        }
        // Reading to the end also has the compression's checksum verified.
        while (has_ended_ && own_ && !bytes_->peek().empty()) {
            if (bytes_->take_byte() != '\n') {
                throw DataError(R"({}: there is more after the line "\." that ends the rows)",
                                name_);
            }
        }
        return has_ended_;
    }

    std::optional<DumpBytes> own_;
    DumpBytes* bytes_;
    std::string name_;
    bool at_line_start_ = true;
    bool has_ended_ = false;
};

}  // namespace

void DumpBytes::refill() {
    if (has_ended_) {
        return;
    }
    buffer_.resize(dump_buffer_size);
    std::copy(ahead_.begin(), ahead_.end(), buffer_.begin());
    const MutableBytes room = MutableBytes(buffer_).subspan(ahead_.size());
    const std::size_t count = source_.file ? source_.file->read(position_ + ahead_.size(), room)
                                           : source_.stream->fill(room);
    has_ended_ = count < room.size();
    ahead_ = as_text(Bytes(buffer_).first(ahead_.size() + count));
}

std::string_view DumpBytes::peek_at_most(std::uint64_t count) {
    if (peek().empty()) {
        throw DataError(R"(the dump "{}" is cut short at byte {})", name(), position_);
    }
    return ahead_.substr(0, count);
}

Byte DumpBytes::take_byte() {
    const auto byte = static_cast<Byte>(peek_at_most(1).front());
    consume(1);
    return byte;
}

void DumpBytes::skip(std::uint64_t count) {
    if (source_.file && count > ahead_.size() && position_ + count <= source_.file->size()) {
        position_ += count;
        ahead_ = {};
        return;
    }
    while (count > 0) {
        const std::size_t step = peek_at_most(count).size();
        consume(step);
        count -= step;
    }
}

std::unique_ptr<InputStream> open_copy_rows(DumpBytes& bytes, std::string name) {
    return std::make_unique<CopyRows>(bytes, std::move(name));
}

std::unique_ptr<InputStream> open_copy_rows(std::unique_ptr<InputStream> data, std::string name) {
    return std::make_unique<CopyRows>(std::move(data), std::move(name));
}

}  // namespace walkit
