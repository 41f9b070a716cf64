#include "heapfile/types/value_text.h"

#include <cctz/civil_time.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/types/date_spelling.h"
#include "heapfile/types/numeric.h"
#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

/// The shortest digits that read back the same, with an exponent where printf's %g has one.
template <class Float>
std::string float_text(Float value) {
    if (std::isnan(value)) {
        return "NaN";
    }
    if (std::isinf(value)) {
        return value < 0 ? "-Infinity" : "Infinity";
    }
    constexpr auto first_with_exponent = static_cast<Float>(sizeof(Float) == 4 ? 1e6 : 1e15);
    const Float size = std::abs(value);
    const bool plain =
        size == 0 || (size >= static_cast<Float>(1e-4) && size < first_with_exponent);
    std::array<char, 40> text{};
    return {text.data(),
            std::to_chars(text.begin(), text.end(), value,
                          plain ? std::chars_format::fixed : std::chars_format::scientific)
                .ptr};
}

std::string hex_text(Bytes bytes) {
    TextBuffer text;
    for (const Byte byte : bytes) {
        text.put(LowerHex{byte, 2});
    }
    return std::string(text.view());
}

std::string uuid_text(Bytes bytes) {
    std::string text = hex_text(bytes);
    for (const std::size_t at : {8, 13, 18, 23}) {
        text.insert(at, 1, '-');
    }
    return text;
}

template <class Stored>
std::optional<std::string> endless_text(Stored value) {
    if (value == std::numeric_limits<Stored>::max()) {
        return "infinity";
    }
    if (value == std::numeric_limits<Stored>::min()) {
        return "-infinity";
    }
    return std::nullopt;
}

std::string calendar_text(std::int64_t stored_day, std::string_view time) {
    const cctz::civil_day day = cctz::civil_day(2000, 1, 1) + stored_day;
    return fmt::format("{:04}-{:02}-{:02}{}{}", day.year() > 0 ? day.year() : 1 - day.year(),
                       day.month(), day.day(), time, day.year() > 0 ? "" : " BC");
}

std::string timestamp_text(std::int64_t stored, std::string_view zone) {
    constexpr std::int64_t per_day = seconds_per_day * microseconds_per_second;
    const std::int64_t in_day = (stored % per_day + per_day) % per_day;
    const std::int64_t second = in_day / microseconds_per_second;
    std::string time =
        fmt::format(" {:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
    if (in_day % microseconds_per_second != 0) {
        time += fmt::format(".{:06}", in_day % microseconds_per_second);
        time.resize(time.find_last_not_of('0') + 1);
    }
    time += zone;
    return endless_text(stored).value_or(
        calendar_text(stored / per_day - (stored % per_day < 0 ? 1 : 0), time));
}

}  // namespace

std::string value_text(TypeKind kind, Bytes payload) {
    const std::size_t width = layout_of(kind).width;
    if (width != 0 && payload.size() != width) {
        throw DataError("a value of type {} has {} bytes, not {}", to_string(ColumnType{kind}),
                        payload.size(), width);
    }
    const Byte* at = payload.data();
    switch (kind) {
        case TypeKind::smallint:
            return std::to_string(load<std::int16_t>(at));
        case TypeKind::integer:
            return std::to_string(load<std::int32_t>(at));
        case TypeKind::bigint:
            return std::to_string(load<std::int64_t>(at));
        case TypeKind::boolean:
            return *at != 0 ? "t" : "f";
        case TypeKind::real:
            return float_text(load<float>(at));
        case TypeKind::double_precision:
            return float_text(load<double>(at));
        case TypeKind::numeric:
            return numeric_text(payload);
        case TypeKind::bytea:
            return "\\x" + hex_text(payload);
        case TypeKind::uuid:
            return uuid_text(payload);
        case TypeKind::date:
            return endless_text(load<std::int32_t>(at))
                .value_or(calendar_text(load<std::int32_t>(at), ""));
        case TypeKind::timestamp:
            return timestamp_text(load<std::int64_t>(at), "");
        case TypeKind::timestamptz:
            return timestamp_text(load<std::int64_t>(at), "+00");
        case TypeKind::text:
        case TypeKind::varchar:
        case TypeKind::character:
            break;
    }
    return std::string(as_text(payload));
}

std::optional<std::string> stored_value_text(Oid type, Bytes stored) {
    const std::optional<TypeKind> kind = find_type_kind(type);
    if (!kind) {
        return std::nullopt;
    }
    try {
        if (layout_of(*kind).width != 0) {
            return value_text(*kind, stored);
        }
        const Varlena value = read_varlena(stored);
        if (value.form == VarlenaForm::external) {
            const auto pointer = load<ToastPointer>(value.payload.data());
            return fmt::format("(TOAST value {} of {} bytes)", pointer.value,
                               pointer.plain_size - long_varlena_header_size);
        }
        return value.form == VarlenaForm::compressed
                   ? value_text(*kind, decompress_value(value.payload))
                   : value_text(*kind, value.payload);
    } catch (const DataError&) {
        return std::nullopt;
    }
}

}  // namespace walkit
