#include "heapfile/types/collation.h"

#include <gnu/libc-version.h>
#include <unicode/ucol.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "heapfile/base/ascii.h"

namespace walkit {
namespace {

bool is_ascii_text(std::string_view text) {
    return std::ranges::all_of(text, [](char byte) { return static_cast<Byte>(byte) < 0x80; });
}

bool names_c_locale(std::string_view name) {
    return name == "C" || name == "POSIX";
}

class BuiltinCollation final : public Collation {
public:
    explicit BuiltinCollation(bool folds_unicode) : folds_unicode_(folds_unicode) {}

    int compare(std::string_view left, std::string_view right) const override {
        return left.compare(right);
    }
    std::string lower(std::string_view text) const override {
        if (folds_unicode_ && !is_ascii_text(text)) {
            throw UnusableCollation(
                "walkit does not have the builtin provider's table of letter cases beyond ASCII");
        }
        return to_lower(text);
    }
    bool is_bytewise() const override { return true; }
    std::string version() const override { return {}; }

private:
    bool folds_unicode_;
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
        std::string folded;
        if (encoding_.width == CharacterWidth::one_byte) {
            for (const char byte : text) {
                folded += static_cast<char>(tolower_l(static_cast<Byte>(byte), cases_.get()));
            }
            return folded;
        }
        const Bytes bytes = as_bytes(text);
        for (std::size_t at = 0; at < bytes.size();) {
            UChar32 character = 0;
            U8_NEXT_OR_FFFD(bytes.data(), at, bytes.size(), character);
            const auto small = towlower_l(static_cast<wint_t>(character), cases_.get());
            std::array<Byte, U8_MAX_LENGTH> encoded{};
            std::size_t length = 0;
            U8_APPEND_UNSAFE(encoded.data(), length, small);
            folded += as_text(Bytes(encoded).first(length));
        }
        return folded;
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
            return std::make_unique<BuiltinCollation>(locale.collate != "C");
        case CollationProvider::libc:
            return std::make_unique<LibcCollation>(locale);
        case CollationProvider::icu:
            return std::make_unique<IcuCollation>(locale);
    }
    throw UnusableCollation("its provider is unknown");
}

}  // namespace walkit
