#include "tools/common/command_line.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/resource_limits.h"
#include "heapfile/base/worker_pool.h"
#include "heapfile/types/time/typed_time.h"

namespace walkit {
namespace {

/// Reads the digits that `text` starts with, and takes them off it.
std::optional<std::uint64_t> take_number(std::string_view& text) {
    std::uint64_t number = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    return problem == std::errc{} ? std::optional(number) : std::nullopt;
}

std::optional<std::size_t> unit_shift(std::string_view typed) {
    const std::string unit = to_lower(trim(typed));
    if (unit.empty() || unit == "b") {
        return 0;
    }
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string_view rest = std::string_view(unit).substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) {
        return std::nullopt;
    }
    return 10 * (power + 1);
}

}  // namespace

std::vector<std::string> CommandLine::values(std::string_view option) const {
    std::vector<std::string> found;
    for (const Argument& argument : arguments_) {
        if (argument.option == option) {
            found.push_back(argument.value);
        }
    }
    return found;
}

std::optional<std::string> CommandLine::value(std::string_view option) const {
    const std::vector<std::string> found = values(option);
    return found.empty() ? std::nullopt : std::optional(found.back());
}

std::string CommandLine::required(std::string_view option) const {
    const std::optional<std::string> text = value(option);
    if (!text) {
        throw UsageError("--{} is required", option);
    }
    return *text;
}

std::optional<std::uint64_t> CommandLine::number(std::string_view option, std::uint64_t least,
                                                 std::uint64_t most) const {
    const std::vector<std::uint64_t> all = numbers(option, least, most);
    return all.empty() ? std::nullopt : std::optional(all.back());
}

std::vector<std::uint64_t> CommandLine::numbers(std::string_view option, std::uint64_t least,
                                                std::uint64_t most) const {
    std::vector<std::uint64_t> all;
    for (const std::string& text : values(option)) {
        std::string_view rest = text;
        const std::optional<std::uint64_t> result = take_number(rest);
        if (!result || !rest.empty() || *result < least || *result > most) {
            throw UsageError("--{} takes a whole number from {} to {}, not \"{}\"", option, least,
                             most, text);
        }
        all.push_back(*result);
    }
    return all;
}

std::optional<std::uint64_t> CommandLine::size(std::string_view option) const {
    const std::optional<std::string> text = value(option);
    if (!text) {
        return std::nullopt;
    }
    std::string_view rest = *text;
    const std::optional<std::uint64_t> count = take_number(rest);
    const std::optional<std::size_t> shift = unit_shift(rest);
    if (!count || !shift || *count > UINT64_MAX >> *shift) {
        throw UsageError("--{} takes a size such as 512MB or 2GB, not \"{}\"", option, *text);
    }
    return *count << *shift;
}

std::optional<Lsn> CommandLine::lsn(std::string_view option) const {
    const std::optional<std::string> text = value(option);
    if (!text) {
        return std::nullopt;
    }
    const std::optional<Lsn> result = parse_lsn(*text);
    if (!result) {
        throw UsageError("--{} takes an LSN such as 0/16B3748, not \"{}\"", option, *text);
    }
    return result;
}

std::optional<Timestamp> CommandLine::time(std::string_view option) const {
    const std::optional<std::string> text = value(option);
    return text ? std::optional(parse_time(*text)) : std::nullopt;
}

std::size_t CommandLine::jobs() const {
    constexpr std::uint64_t most_jobs = 256;
    return affordable_threads(
        number(jobs_option.name, 1, most_jobs).value_or(std::min(available_cores(), most_jobs)));
}

void CommandLine::require_at_most_one(std::initializer_list<std::string_view> options) const {
    std::string_view first;
    for (const std::string_view option : options) {
        if (!has(option)) {
            continue;
        }
        if (!first.empty()) {
            throw UsageError("--{} and --{} cannot be used together", first, option);
        }
        first = option;
    }
}

}  // namespace walkit
