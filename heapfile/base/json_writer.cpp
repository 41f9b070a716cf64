#include "heapfile/base/json_writer.h"

#include <algorithm>
#include <cmath>

#include "heapfile/base/rapid_json.h"
#include "heapfile/base/timestamp.h"

namespace walkit {

struct JsonWriter::Encoder {
    // RapidJSON prescribes these names.
    // NOLINTBEGIN(readability-identifier-naming)
    struct Stream {
        using Ch = char;
        void Put(char character) const { out->put(character); }
        void Flush() const {}
        TextBuffer* out;
    };
    // NOLINTEND(readability-identifier-naming)

    explicit Encoder(TextBuffer& out) : stream{&out}, writer(stream) {}

    Stream stream;
    rapidjson::Writer<Stream> writer;
    TextBuffer scratch;
};

JsonWriter::JsonWriter(TextBuffer& out) : encoder_(std::make_unique<Encoder>(out)) {}

JsonWriter::~JsonWriter() = default;

void JsonWriter::begin_object() {
    encoder_->writer.StartObject();
}

void JsonWriter::begin_object(std::string_view name) {
    key(name);
    begin_object();
}

void JsonWriter::end_object() {
    encoder_->writer.EndObject();
    if (encoder_->writer.IsComplete()) {
        encoder_->stream.Put('\n');
        encoder_->writer.Reset(encoder_->stream);
    }
}

void JsonWriter::begin_array(std::string_view name) {
    key(name);
    encoder_->writer.StartArray();
}

void JsonWriter::end_array() {
    encoder_->writer.EndArray();
}

void JsonWriter::flags(std::string_view name, std::uint32_t bits, std::span<const FlagName> names) {
    begin_array(name);
    for (const FlagName& flag : names) {
        if ((bits & flag.mask) == flag.mask) {
            value(flag.name);
        }
    }
    end_array();
}

void JsonWriter::key(std::string_view name) {
    value(name);
}

void JsonWriter::value(std::string_view text) {
    std::string repaired;
    if (std::any_of(text.begin(), text.end(), [](unsigned char byte) { return byte >= 0x80; })) {
        repaired = valid_utf8(text);
        text = repaired;
    }
    encoder_->writer.String(text.empty() ? "" : text.data(),
                            static_cast<rapidjson::SizeType>(text.size()));
}

void JsonWriter::value(bool truth) {
    encoder_->writer.Bool(truth);
}

void JsonWriter::value(double number) {
    if (std::isfinite(number)) {
        encoder_->writer.Double(number);
    } else {
        value(std::nullopt);
    }
}

void JsonWriter::value(std::nullopt_t /*nothing*/) {
    encoder_->writer.Null();
}

void JsonWriter::value(Lsn lsn) {
    encoder_->scratch.clear();
    encoder_->scratch.put(lsn);
    value(encoder_->scratch.view());
}

void JsonWriter::value(Timestamp time) {
    value(to_iso8601(time));
}

void JsonWriter::value(const Locator& locator) {
    begin_object();
    field("tablespace", locator.tablespace);
    field("database", locator.database);
    field("relfilenode", locator.relation);
    end_object();
}

void JsonWriter::value(Bytes bytes) {
    encoder_->scratch.clear();
    for (const Byte byte : bytes) {
        encoder_->scratch.put(LowerHex{byte, 2});
    }
    value(encoder_->scratch.view());
}

void JsonWriter::unsigned_value(std::uint64_t number) {
    encoder_->writer.Uint64(number);
}

void JsonWriter::signed_value(std::int64_t number) {
    encoder_->writer.Int64(number);
}

}  // namespace walkit
