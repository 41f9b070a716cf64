#include "heapfile/types/routines/money_format.h"

#include <iconv.h>
#include <langinfo.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <memory>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"

namespace walkit {
namespace {

class MoneyLocale {
public:
    MoneyLocale(const std::string& name, const TextEncoding& encoding)
        : name_(printable(name)),
          encoding_(encoding),
          locale_(newlocale(LC_MONETARY_MASK | LC_CTYPE_MASK, name.c_str(), nullptr), freelocale) {
        if (!locale_) {
            throw DataError("money is written in the locale \"{}\", which this machine lacks",
                            name_);
        }
    }

    int number(nl_item item) const {
        return static_cast<unsigned char>(*nl_langinfo_l(item, locale_.get()));
    }

    std::string text(nl_item item, std::string_view if_empty) const {
        std::string native = nl_langinfo_l(item, locale_.get());
        if (native.empty()) {
            return std::string(if_empty);
        }
        const bool is_ascii =
            std::all_of(native.begin(), native.end(), [](char byte) { return (byte & 0x80) == 0; });
        return is_ascii || encoding_.name == "SQL_ASCII" ? native : convert(native);
    }

private:
    std::string convert(std::string& native) const {
        std::array<char, 128> converted{};
        char* from = native.data();
        char* to = converted.data();
        std::size_t from_left = native.size();
        std::size_t to_left = converted.size();
        iconv_t converter = iconv_open(std::string(encoding_.iconv_name).c_str(),
                                       nl_langinfo_l(CODESET, locale_.get()));
        if (reinterpret_cast<std::intptr_t>(converter) != -1) {
            iconv(converter, &from, &from_left, &to, &to_left);
            iconv_close(converter);
        }
        if (from_left != 0 || encoding_.iconv_name.empty()) {
            throw DataError("the money symbols of the locale \"{}\" cannot be written in {}", name_,
                            encoding_.name);
        }
        return {converted.data(), to};
    }

    std::string name_;
    TextEncoding encoding_;
    std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)> locale_;
};

/// Lays the Sign, the Currency and the Value out by POSIX's sign_posn, cs_precedes, sep_by_space.
MoneyFormat::Frame money_frame(std::string_view sign, std::string_view symbol, int sign_place,
                               bool symbol_first, int spacing) {
    constexpr std::array<std::array<std::string_view, 2>, 5> orders{
        {{"(VC)", "(CV)"}, {"SVC", "SCV"}, {"VCS", "CVS"}, {"VSC", "SCV"}, {"VCS", "CSV"}}};
    std::string order(orders[sign_place <= 4 ? sign_place : 1][symbol_first ? 1 : 0]);
    // The blank stands beside one part, on the side where the currency is.
    const std::size_t spaced = order.find(spacing == 1 ? 'V' : 'S');
    if ((spacing == 1 || spacing == 2) && spaced != std::string::npos) {
        order.insert(spaced + (spaced < order.find('C') ? 1 : 0), 1, ' ');
    }
    MoneyFormat::Frame frame;
    std::string* side = &frame.before;
    for (const char part : order) {
        if (part == 'V') {
            side = &frame.after;
        } else if (part == 'S' || part == 'C') {
            side->append(part == 'S' ? sign : symbol);
        } else {
            side->push_back(part);
        }
    }
    return frame;
}

}  // namespace

MoneyFormat MoneyFormat::of_locale(const std::string& name, const TextEncoding& encoding) {
    const MoneyLocale locale(name, encoding);
    MoneyFormat format;
    if (const int digits = locale.number(FRAC_DIGITS); digits <= 10) {
        format.decimals = digits;
    }
    if (const int size = locale.number(MON_GROUPING); size >= 1 && size <= 6) {
        format.group_size = size;
    }
    if (const std::string mark = locale.text(MON_DECIMAL_POINT, "."); mark.size() == 1) {
        format.point = mark.front();
    }
    format.separator = locale.text(MON_THOUSANDS_SEP, format.point == ',' ? "." : ",");
    format.symbol = locale.text(CURRENCY_SYMBOL, "$");
    format.plus = locale.text(POSITIVE_SIGN, "+");
    format.minus = locale.text(NEGATIVE_SIGN, "-");
    format.positive =
        money_frame(locale.text(POSITIVE_SIGN, ""), format.symbol, locale.number(P_SIGN_POSN),
                    locale.number(P_CS_PRECEDES) != 0, locale.number(P_SEP_BY_SPACE));
    format.negative = money_frame(format.minus, format.symbol, locale.number(N_SIGN_POSN),
                                  locale.number(N_CS_PRECEDES) != 0, locale.number(N_SEP_BY_SPACE));
    return format;
}

}  // namespace walkit
