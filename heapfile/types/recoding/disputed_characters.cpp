#include "heapfile/types/recoding/disputed_characters.h"

#include <algorithm>
#include <array>
#include <bit>

#include "heapfile/base/ascii.h"

namespace walkit {
namespace {

using Codes = DisputedCharacters::Codes;

constexpr auto in_big5 = std::to_array<Codes>({{0xA145},
                                               {0xA14E},
                                               {0xA15A},
                                               {0xA1C2, 0xA1C3},
                                               {0xA1C5},
                                               {0xA1E3},
                                               {0xA1F2, 0xA1F3},
                                               {0xA1FE, 0xA242},
                                               {0xA244},
                                               {0xA246, 0xA247},
                                               {0xA2CC},
                                               {0xA2CE},
                                               {0xC6A1, 0xC7FC}});
constexpr auto in_gb18030 = std::to_array<Codes>({{0xA6D9, 0xA6DF},
                                                  {0xA6EC, 0xA6ED},
                                                  {0xA6F3},
                                                  {0xA8BC},
                                                  {0xFE51, 0xFE53},
                                                  {0xFE59},
                                                  {0xFE61},
                                                  {0xFE66, 0xFE67},
                                                  {0xFE6C, 0xFE6D},
                                                  {0xFE76},
                                                  {0xFE7E},
                                                  {0xFE90, 0xFE91},
                                                  {0xFEA0},
                                                  {0x8135F437}});
constexpr auto in_euc_jis_2004 = std::to_array<Codes>({{0xA1B1}, {0xA1EF}});
constexpr auto koi8r_to_win866 =
    std::to_array<Codes>({{0xA4}, {0xA6, 0xA7}, {0xAD}, {0xB4}, {0xB6, 0xB7}, {0xBD}});
constexpr auto win866_to_koi8r = std::to_array<Codes>({{0xBD}, {0xF8, 0xF9}});
constexpr auto win866_to_win1251 = std::to_array<Codes>({{0xF8}});
/// The server refuses to convert Unicode's tags; iconv leaves them out.
constexpr auto utf8_tags = std::to_array<Codes>({{0xF3A08080, 0xF3A081BF}});

struct Dispute {
    std::string_view from;
    std::string_view to;  ///< Empty for any.
    std::span<const Codes> codes;
};

constexpr auto disputes = std::to_array<Dispute>({
    {"BIG5", "", in_big5},
    {"GB18030", "", in_gb18030},
    {"EUC_JIS_2004", "", in_euc_jis_2004},
    {"KOI8R", "WIN866", koi8r_to_win866},
    {"WIN866", "KOI8R", win866_to_koi8r},
    {"WIN866", "WIN1251", win866_to_win1251},
    {"UTF8", "", utf8_tags},
});

}  // namespace

DisputedCharacters::DisputedCharacters(const TextEncoding& from, const TextEncoding& to)
    : from_(from) {
    for (const Dispute& dispute : disputes) {
        if (dispute.from == from.name && (dispute.to.empty() || dispute.to == to.name)) {
            codes_ = dispute.codes;
        }
    }
}

std::size_t DisputedCharacters::character_size(Bytes text) const {
    if (from_.width == CharacterWidth::one_byte || text.size() == 1) {
        return 1;
    }
    if (from_.width == CharacterWidth::utf8) {
        return std::countl_one(text[0]);
    }
    if (from_.name == "GB18030") {
        return is_digit(static_cast<char>(text[1])) ? 4 : 2;
    }
    if (from_.name == "BIG5") {
        return text[0] == 0x80 ? 1 : 2;
    }
    return text[0] == 0x8F ? 3 : 2;
}

Bytes DisputedCharacters::find(Bytes text) const {
    while (!codes_.empty() && !text.empty()) {
        if (text[0] < 0x80) {
            text = text.subspan(1);
            continue;
        }
        const Bytes character = text.first(std::min(character_size(text), text.size()));
        std::uint32_t code = 0;
        for (const Byte byte : character) {
            code = code << 8 | byte;
        }
        if (std::ranges::any_of(codes_, [&](const Codes& codes) {
                return code >= codes.first && code <= codes.last;
            })) {
            return character;
        }
        text = text.subspan(character.size());
    }
    return {};
}

}  // namespace walkit
