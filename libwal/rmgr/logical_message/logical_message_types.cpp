// Messages for logical decoding. They change no file.
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

struct LogicalMessage {
    Oid database;
    bool is_transactional;
    std::string_view prefix;
    Bytes payload;

    static LogicalMessage decode(const Record& record) {
        MainData in(record);
        LogicalMessage message{in.read<Oid>(), in.read_bool()};
        in.align(8);
        const auto prefix_size = in.read<std::uint64_t>();
        const auto payload_size = in.read<std::uint64_t>();
        message.prefix = in.read_padded_string(prefix_size);
        message.payload = in.read_bytes(payload_size);
        return in.finish(message);
    }

    void describe(const Record& record, TextBuffer& out) const {
        if (record.version < PgVersion::v14) {
            out.put(is_transactional ? "" : "non", "transactional message size ", payload.size(),
                    " bytes");
            return;
        }
        out.put(is_transactional ? "" : "non-", "transactional, prefix \"", prefix, "\"; payload (",
                payload.size(), " bytes): ");
        std::string_view separator;
        for (const Byte byte : payload) {
            out.put(separator, UpperHex{byte, 2});
            separator = " ";
        }
    }

    void write_fields(JsonWriter& json) const {
        json.field("database", database);
        json.field("transactional", is_transactional);
        json.field("prefix", prefix);
        json.field("payload", payload);
    }
};

}  // namespace

RecordTypes logical_message_record_types() {
    static constexpr std::array types{record_type<LogicalMessage>(0x00, "MESSAGE", plan_nothing)};
    return types;
}

}  // namespace walkit
