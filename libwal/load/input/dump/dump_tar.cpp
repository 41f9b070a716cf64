#include "libwal/load/input/dump/dump_tar.h"

#include <algorithm>

#include "heapfile/io/files.h"

namespace walkit {
namespace {

class DumpTarMember final : public InputStream {
public:
    DumpTarMember(TarBytes& bytes, const TarMember& member)
        : bytes_(bytes), path_(join_path(bytes.path(), member.name)), left_(member.size) {}

    const std::string& path() const override { return path_; }

    std::size_t read_next(MutableBytes out) override {
        const std::size_t count =
            left_ == 0 ? 0 : bytes_.read_next(out.first(std::min(out.size(), left_)));
        left_ -= count;
        return count;
    }

private:
    TarBytes& bytes_;
    std::string path_;
    std::uint64_t left_;
};

}  // namespace

std::optional<std::string> DumpTar::next_member() {
    const std::optional<TarMember> next = headers_.next();
    member_ = next.value_or(TarMember());
    return next ? std::optional(member_.name) : std::nullopt;
}

std::unique_ptr<InputStream> DumpTar::open_member() {
    return std::make_unique<DumpTarMember>(bytes_, member_);
}

}  // namespace walkit
