#include "libwal/load/input/pgbench_rows.h"

#include "heapfile/base/text_buffer.h"

namespace walkit {
namespace {

class PgbenchRows final : public InputStream {
public:
    PgbenchRows(const PgbenchTable& table, std::uint32_t scale)
        : table_(table),
          name_(fmt::format("the rows of {}", table.name)),
          row_count_(table.rows_per_branch * scale) {}

    const std::string& path() const override { return name_; }

    std::size_t read_next(MutableBytes out) override {
        if (unread_.empty()) {
            generate();
        }
        const Bytes taken = unread_.first(std::min(out.size(), unread_.size()));
        copy_bytes(out.data(), taken);
        unread_ = unread_.subspan(taken.size());
        return taken.size();
    }

private:
    void generate() {
        text_.clear();
        for (; next_row_ < row_count_ && text_.size() < (16 << 10); ++next_row_) {
            text_.put(next_row_ + 1);
            if (table_.rows_per_branch > 1) {
                text_.put('\t', next_row_ / table_.rows_per_branch + 1);
            }
            text_.put(table_.row_end);
        }
        unread_ = as_bytes(text_.view());
    }

    PgbenchTable table_;
    std::string name_;
    std::uint64_t row_count_;
    std::uint64_t next_row_ = 0;
    TextBuffer text_;
    Bytes unread_;
};

}  // namespace

std::unique_ptr<InputStream> generate_pgbench_rows(const PgbenchTable& table, std::uint32_t scale) {
    return std::make_unique<PgbenchRows>(table, scale);
}

}  // namespace walkit
