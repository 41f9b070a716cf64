#include "heapfile/types/routines/json_scanner.h"

#include <rapidjson/encodings.h>

namespace walkit {
namespace {

class JsonScanner {
public:
    JsonScanner(std::string_view text, const TextEncoding& encoding, JsonReceiver* receiver)
        : size_(text.size()),
          in_(text, "a string is not closed"),
          is_utf8_(encoding.width == CharacterWidth::utf8),
          receiver_(receiver) {}

    void scan() {
        do {
            if (read_value_or_opening()) {
                read_until_next_value();
            }
        } while (!closers_.empty());
        skip_white_space();
        require(in_.at_end(), "the end");
    }

private:
    void require(bool holds, std::string_view expected) const {
        if (!holds) [[unlikely]] {
            throw DataError("not JSON: expected {} at byte {}", expected,
                            size_ - in_.rest().size() + 1);
        }
    }

    void skip_white_space() {
        in_.take_while(
            [](char next) { return next == ' ' || next == '\n' || next == '\t' || next == '\r'; });
    }

    /// Returns false if it has opened a container whose first value comes next.
    bool read_value_or_opening() {
        skip_white_space();
        const char first = in_.peek();
        if (in_.take('[') || in_.take('{')) {
            closers_ += first == '[' ? ']' : '}';
            if (receiver_ != nullptr) {
                receiver_->begin_container();
            }
            skip_white_space();
            if (in_.peek() == closers_.back()) {
                return true;
            }
            read_key_if_due();
            return false;
        }
        if (first == '"') {
            read_string();
        } else if (first == '-' || is_digit(first)) {
            read_number();
        } else {
            require(in_.take("true") || in_.take("false") || in_.take("null"), "a value");
            if (receiver_ != nullptr) {
                receiver_->literal(first);
            }
        }
        return true;
    }

    void read_until_next_value() {
        for (; !closers_.empty(); closers_.pop_back()) {
            skip_white_space();
            if (in_.take(',')) {
                read_key_if_due();
                return;
            }
            require(in_.take(closers_.back()), "a comma or a closing bracket");
            if (receiver_ != nullptr) {
                receiver_->end_container(closers_.back() == '}');
            }
        }
    }

    void read_key_if_due() {
        if (closers_.back() == '}') {
            skip_white_space();
            read_string();
            skip_white_space();
            require(in_.take(':'), "a colon");
        }
    }

    void read_number() {
        const std::string_view start = in_.rest();
        const auto take_digits = [&] { require(!in_.take_while(is_digit).empty(), "a digit"); };
        in_.take('-');
        if (!in_.take('0')) {
            take_digits();
        }
        if (in_.take('.')) {
            take_digits();
        }
        if (in_.take_word("e")) {
            in_.take(in_.peek() == '+' ? '+' : '-');
            take_digits();
        }
        if (receiver_ != nullptr) {
            receiver_->number(start.substr(0, start.size() - in_.rest().size()));
        }
    }

    std::string_view take_plain_text() {
        return in_.take_while([](char next) {
            return static_cast<Byte>(next) >= ' ' && next != '"' && next != '\\';
        });
    }

    void read_string() {
        require(in_.take('"'), "a string in double quotes");
        std::string_view text = take_plain_text();
        if (in_.peek() == '\\') {
            unescaped_ = text;
            while (in_.take('\\')) {
                read_escape();
                unescaped_ += take_plain_text();
            }
            text = unescaped_;
        }
        require(in_.take('"'), "a closing quote or an escape");
        if (receiver_ != nullptr) {
            receiver_->string(text);
        }
    }

    unsigned take_code_unit() {
        unsigned unit = 0;
        for (int count = 0; count < 4; ++count) {
            require(digit_value(in_.peek()) < 16, "four hexadecimal digits");
            unit = unit << 4 | digit_value(in_.next());
        }
        return unit;
    }

    void read_escape() {
        if (!in_.take('u')) {
            const std::size_t place = std::string_view("\"\\/bfnrt").find(in_.peek());
            require(place != std::string_view::npos, "an escape");
            in_.next();
            unescaped_ += "\"\\/\b\f\n\r\t"[place];
            return;
        }
        unsigned code = take_code_unit();
        if (receiver_ == nullptr) {
            return;
        }
        if ((code & 0xF800) == 0xD800) {
            const unsigned low = code < 0xDC00 && in_.take("\\u") ? take_code_unit() : 0;
            require((low & 0xFC00) == 0xDC00, "both halves of a surrogate pair");
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        }
        if (code == 0) {
            throw DataError("jsonb cannot hold \\u0000");
        }
        if (code > 0x7F && !is_utf8_) {
            throw DataError("walkit reads \\u escapes beyond ASCII only for a database in UTF8");
        }
        // NOLINTBEGIN(readability-identifier-naming): RapidJSON prescribes the name.
        struct {
            std::string* text;
            void Put(char byte) const { text->push_back(byte); }
        } stream{&unescaped_};
        // NOLINTEND(readability-identifier-naming)
        rapidjson::UTF8<>::Encode(stream, code);
    }

    std::size_t size_;
    ValueScanner in_;
    bool is_utf8_;
    JsonReceiver* receiver_;
    std::string closers_;
    std::string unescaped_;
};

}  // namespace

void scan_json(std::string_view text, const TextEncoding& encoding, JsonReceiver* receiver) {
    JsonScanner(text, encoding, receiver).scan();
}

}  // namespace walkit
