// real, double precision and pgvector's vector.
#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "heapfile/types/routines/number_syntax.h"
#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

/// Whether a whole number such as "1e+23" lies exactly between two floats: it then takes one bit
/// more than they have.
template <class Float>
bool lies_halfway(std::string_view scientific) {
    const std::size_t mark = scientific.find('e');
    int exponent = 0;
    std::from_chars(scientific.begin() + mark + 2, scientific.end(), exponent);
    ++exponent;
    std::uint64_t odd = 0;
    for (const char digit : scientific.substr(0, mark)) {
        if (is_digit(digit)) {
            odd = odd * 10 + digit_value(digit);
            --exponent;
        }
    }
    odd >>= std::countr_zero(odd);
    constexpr std::uint64_t first_too_wide = std::uint64_t{1} << std::numeric_limits<Float>::digits;
    for (; exponent > 0 && odd < 2 * first_too_wide; --exponent) {
        odd *= 5;
    }
    return exponent == 0 && odd >= first_too_wide && odd < 2 * first_too_wide;
}

/// The shortest digits that read back the same, with an exponent where printf's %g has one.
template <class Float>
void put_shortest(TextBuffer& out, Float value) {
    if (!std::isfinite(value)) {
        out.put(std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    constexpr std::size_t room = 40;
    constexpr auto first_with_exponent = static_cast<Float>(sizeof(Float) == 4 ? 1e6 : 1e15);
    const Float size = std::abs(value);
    char* const at = out.room_for(room);
    if (size == 0 || (size >= static_cast<Float>(1e-4) && size < first_with_exponent)) {
        out.keep_until(std::to_chars(at, at + room, value, std::chars_format::fixed).ptr);
        return;
    }
    char* end = std::to_chars(at, at + room, value, std::chars_format::scientific).ptr;
    // Unlike the library, the server never relies on how a reader breaks a tie.
    if (size > 1 && lies_halfway<Float>({at, end})) {
        Float read_back = 0;
        for (int decimals = 1; read_back != value || lies_halfway<Float>({at, end}); ++decimals) {
            end = std::to_chars(at, at + room, value, std::chars_format::scientific, decimals).ptr;
            std::from_chars(at, end, read_back);
        }
    }
    out.keep_until(end);
}

template <class Float>
Float parse_float(std::string_view text) {
    Float value = 0;
    if (const auto plain = std::from_chars(text.begin(), text.end(), value);
        plain.ec == std::errc{} && plain.ptr == text.end() && std::isnormal(value)) {
        return value;
    }
    // The server leaves the rarer spellings to the C library too.
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::string terminated(trim(text));
    char* end = nullptr;
    errno = 0;
    if constexpr (std::is_same_v<Float, float>) {
        value = strtof_l(terminated.c_str(), &end, c_locale);
    } else {
        value = strtod_l(terminated.c_str(), &end, c_locale);
    }
    if (terminated.empty() || end != terminated.c_str() + terminated.size()) {
        throw_not_a_number(text);
    }
    if (errno == ERANGE && (value == 0 || std::isinf(value))) {
        throw DataError("out of range");
    }
    return value;
}

template <class Float>
void output_float(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    put_shortest(out, load<Float>(payload.data()));
}

template <class Float>
Bytes input_float(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                  const InputRules& /*rules*/, ByteVector& buffer) {
    return keep_value(buffer, parse_float<Float>(text));
}

template <class Float>
int compare_float(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    return compare_floats(fixed_value<Float>(type, left), fixed_value<Float>(type, right));
}

template <class Float>
std::uint64_t hash_float(const Type& type, Bytes payload, std::uint64_t seed) {
    double value = fixed_value<Float>(type, payload);
    value = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
    return value == 0 ? seed : hash_memory(bytes_of(value), seed);
}

void output_vector(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto dimensions = in.read<std::uint16_t>();
    in.skip(2);
    out.put('[');
    for (std::size_t index = 0; index < dimensions; ++index) {
        out.put(index > 0 ? "," : "");
        put_shortest(out, in.read<float>());
    }
    in.expect_end();
    out.put(']');
}

Bytes input_vector(const Type& /*type*/, std::string_view text, std::int32_t modifier,
                   const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(trim(text), "not a vector of 1 to 16000 finite numbers, such as [1,2.5]");
    buffer.assign(4, 0);
    in.expect('[');
    std::uint16_t dimensions = 0;
    do {
        const auto value = parse_float<float>(in.take_until(",]"));
        in.require(std::isfinite(value) && ++dimensions <= 16000);
        append_value(buffer, value);
    } while (in.take(','));
    in.expect(']');
    in.expect_end();
    if (modifier >= 0 && dimensions != modifier) {
        throw DataError("it has {} dimensions, not {}", dimensions, modifier);
    }
    store(buffer.data(), dimensions);
    return buffer;
}

}  // namespace

void put_float(TextBuffer& out, double value) {
    put_shortest(out, value);
}

double parse_double(std::string_view text) {
    return parse_float<double>(text);
}

int compare_floats(double left, double right) {
    return std::isunordered(left, right) ? three_way(std::isnan(left), std::isnan(right))
                                         : three_way(left, right);
}

const TypeRoutines float4_routines{output_float<float>, input_float<float>, compare_float<float>,
                                   hash_float<float>};
const TypeRoutines float8_routines{output_float<double>, input_float<double>, compare_float<double>,
                                   hash_float<double>};
const TypeRoutines vector_routines{output_vector, input_vector};

}  // namespace walkit
