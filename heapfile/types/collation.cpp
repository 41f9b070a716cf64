#include "heapfile/types/collation.h"

#include <gnu/libc-version.h>
#include <unicode/uchar.h>
#include <unicode/ucol.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <locale>

#include "heapfile/base/ascii.h"

namespace walkit {
namespace {

bool names_c_locale(std::string_view name) {
    return name == "C" || name == "POSIX";
}

struct CharacterClass {
    std::string_view name;
    std::ctype_base::mask in_ascii;
    UBool (*in_icu)(UChar32);

    static const CharacterClass& named(std::string_view wanted) {
        static constexpr std::array<CharacterClass, 7> known{{
            {"alnum", std::ctype_base::alnum, u_isalnum},
            {"alpha", std::ctype_base::alpha, u_isalpha},
            {"digit", std::ctype_base::digit, u_isdigit},
            {"lower", std::ctype_base::lower, u_islower},
            {"punct", std::ctype_base::punct, u_ispunct},
            {"space", std::ctype_base::space, u_isspace},
            {"upper", std::ctype_base::upper, u_isupper},
        }};
        const auto* const found = std::ranges::find(known, wanted, &CharacterClass::name);
        if (found == known.end()) {
            throw UnusableCollation("walkit does not know the character class \"{}\"", wanted);
        }
        return *found;
    }

    CharacterTest ascii_test() const {
        return [mask = in_ascii](char32_t character) {
            return character < 0x80 && (std::ctype<char>::classic_table()[character] & mask) != 0;
        };
    }
};

template <class Mapping>
std::string map_utf8_characters(std::string_view text, Mapping mapping) {
    std::string mapped;
    const Bytes bytes = as_bytes(text);
    for (std::size_t at = 0; at < bytes.size();) {
        UChar32 character = 0;
        U8_NEXT_OR_FFFD(bytes.data(), at, bytes.size(), character);
        const auto result = mapping(character);
        std::array<Byte, U8_MAX_LENGTH> encoded{};
        std::size_t length = 0;
        U8_APPEND_UNSAFE(encoded.data(), length, result);
        mapped += as_text(Bytes(encoded).first(length));
    }
    return mapped;
}

class BuiltinCollation final : public Collation {
public:
    explicit BuiltinCollation(std::string name)
        : name_(std::move(name)), is_simple_(name_ == "C.UTF-8" || name_ == "C.UTF8") {}

    int compare(std::string_view left, std::string_view right) const override {
        return left.compare(right);
    }

    // Unicode never changes the lower case of a character that it has, so ICU's table serves for
    // all that ICU knows. The full mapping differs from the simple one in two letters.
    std::string lower(std::string_view text) const override {
        if (name_ == "C") {
            return to_lower(text);
        }
        return map_utf8_characters(text, [&](UChar32 character) {
            constexpr UChar32 dotted_i = 0x130;
            constexpr UChar32 sigma = 0x3A3;
            if (u_isdefined(character) == 0 ||
                (!is_simple_ && (character == dotted_i || character == sigma))) {
                throw UnusableCollation(
                    "walkit does not know the lower case of U+{:04X} in the builtin locale {}",
                    character, name_);
            }
            return u_tolower(character);
        });
    }

    bool is_bytewise() const override { return true; }
    std::string version() const override { return {}; }

    CharacterTest character_class(std::string_view name) const override {
        if (name_ == "C" || (is_simple_ && name == "digit")) {
            return CharacterClass::named(name).ascii_test();
        }
        throw UnusableCollation(
            "walkit does not have the character classes of the builtin locale {}", name_);
    }

private:
    std::string name_;
    bool is_simple_;
};

class LibcCollation final : public Collation {
public:
    explicit LibcCollation(const CollationLocale& locale)
        : name_(locale.collate),
          encoding_(locale.encoding),
          order_(open_category(LC_COLLATE_MASK, locale.collate)),
          cases_(open_category(LC_CTYPE_MASK, locale.ctype)),
          folds_only_ascii_(names_c_locale(locale.ctype)) {
        // glibc has ordered C.UTF-8 by code point since 2.35.
        is_bytewise_ = names_c_locale(name_) ||
                       (is_c_variant() && strverscmp(gnu_get_libc_version(), "2.35") >= 0);
    }

    int compare(std::string_view left, std::string_view right) const override {
        if (is_bytewise_ || left == right) {
            return left.compare(right);
        }
        thread_local std::string both;
        both.assign(left).push_back('\0');
        both.append(right);
        const int order = strcoll_l(both.c_str(), both.c_str() + left.size() + 1, order_.get());
        return order != 0 ? order : left.compare(right);
    }

    std::string lower(std::string_view text) const override {
        if (folds_only_ascii_) {
            return to_lower(text);
        }
        if (encoding_.width == CharacterWidth::other) {
            throw UnusableCollation("walkit does not fold letter case in {}", encoding_.name);
        }
        if (encoding_.width == CharacterWidth::utf8) {
            return map_utf8_characters(text, [&](UChar32 character) {
                return towlower_l(static_cast<wint_t>(character), cases_.get());
            });
        }
        // In a single-byte encoding, the server folds ASCII in the same way in every locale.
        std::string folded = to_lower(text);
        for (char& byte : folded) {
            byte = static_cast<char>(tolower_l(static_cast<Byte>(byte), cases_.get()));
        }
        return folded;
    }

    CharacterTest character_class(std::string_view name) const override {
        const CharacterClass& known = CharacterClass::named(name);
        if (folds_only_ascii_) {
            return known.ascii_test();
        }
        if (encoding_.width != CharacterWidth::utf8) {
            throw UnusableCollation("walkit does not have character classes in {}", encoding_.name);
        }
        return [this, kind = wctype_l(std::string(name).c_str(), cases_.get())](
                   char32_t character) { return iswctype_l(character, kind, cases_.get()) != 0; };
    }

    bool is_bytewise() const override { return is_bytewise_; }
    std::string version() const override {
        return names_c_locale(name_) || is_c_variant() ? "" : gnu_get_libc_version();
    }

private:
    using Category = std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)>;

    static Category open_category(int mask, const std::string& name) {
        // An empty name would mean this process's environment, and a slash a file of its own.
        const bool is_name = !name.empty() && name.find('/') == std::string::npos;
        Category category(is_name ? newlocale(mask, name.c_str(), nullptr) : nullptr, freelocale);
        if (!category) {
            throw UnusableCollation("this machine lacks the locale \"{}\"", name);
        }
        return category;
    }

    bool is_c_variant() const { return name_.starts_with("C."); }

    std::string name_;
    TextEncoding encoding_;
    Category order_;
    Category cases_;
    bool folds_only_ascii_;
    bool is_bytewise_ = false;
};

class IcuCollation final : public Collation {
public:
    explicit IcuCollation(const CollationLocale& locale)
        : name_(locale.collate), collator_(nullptr, ucol_close) {
        if (locale.encoding.width != CharacterWidth::utf8) {
            throw UnusableCollation("walkit uses ICU only for UTF8, and the encoding is {}",
                                    locale.encoding.name);
        }
        UErrorCode status = U_ZERO_ERROR;
        collator_.reset(ucol_open(name_.c_str(), &status));
        require_success(status);
    }

    int compare(std::string_view left, std::string_view right) const override {
        UErrorCode status = U_ZERO_ERROR;
        const int order = ucol_strcollUTF8(collator_.get(), non_null(left), length_of(left),
                                           non_null(right), length_of(right), &status);
        require_success(status);
        return order != 0 ? order : left.compare(right);
    }

    std::string lower(std::string_view text) const override {
        UErrorCode status = U_ZERO_ERROR;
        std::u16string wide(text.size(), 0);
        std::int32_t length = 0;
        u_strFromUTF8WithSub(wide.data(), length_of(wide), &length, non_null(text), length_of(text),
                             0xFFFD, nullptr, &status);
        constexpr std::size_t most_growth = 3;
        std::u16string small(wide.size() * most_growth, 0);
        length = u_strToLower(small.data(), length_of(small), wide.data(), length, name_.c_str(),
                              &status);
        std::string folded(small.size() * most_growth, 0);
        u_strToUTF8(folded.data(), length_of(folded), &length, small.data(), length, &status);
        require_success(status);
        folded.resize(static_cast<std::size_t>(length));
        return folded;
    }

    CharacterTest character_class(std::string_view name) const override {
        return [test = CharacterClass::named(name).in_icu](char32_t character) {
            return test(static_cast<UChar32>(character)) != 0;
        };
    }

    bool is_bytewise() const override { return false; }
    std::string version() const override {
        UVersionInfo numbers;
        ucol_getVersion(collator_.get(), numbers);
        std::array<char, U_MAX_VERSION_STRING_LENGTH> text{};
        u_versionToString(numbers, text.data());
        return text.data();
    }

private:
    template <class Text>
    static std::int32_t length_of(const Text& text) {
        return static_cast<std::int32_t>(text.size());
    }
    static const char* non_null(std::string_view text) { return text.empty() ? "" : text.data(); }

    void require_success(UErrorCode status) const {
        if (U_FAILURE(status) != 0) {
            throw UnusableCollation("ICU reports {} for the locale \"{}\"", u_errorName(status),
                                    name_);
        }
    }

    std::string name_;
    std::unique_ptr<UCollator, void (*)(UCollator*)> collator_;
};

}  // namespace

std::unique_ptr<Collation> Collation::open(const CollationLocale& locale) {
    switch (locale.provider) {
        case CollationProvider::builtin:
            return std::make_unique<BuiltinCollation>(locale.collate);
        case CollationProvider::libc:
            return std::make_unique<LibcCollation>(locale);
        case CollationProvider::icu:
            return std::make_unique<IcuCollation>(locale);
    }
    throw UnusableCollation("its provider is unknown");
}

}  // namespace walkit
