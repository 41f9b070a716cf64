// Prints the row changes of the transactions that committed between two positions.
#include <wal/wal.h>

#include <array>
#include <iomanip>
#include <iostream>

namespace {

void print(std::string_view label, const wal::Row* row) {
    if (row == nullptr) {
        return;
    }
    std::cout << "  " << label << (row->is_complete() ? ":" : " (incomplete):");
    for (std::size_t column = 0; column < row->size(); ++column) {
        std::cout << ' ' << row->name(column) << '=';
        if (!row->is_available(column)) {
            std::cout << '?';
        } else if (const std::optional<std::string_view> value = row->value(column)) {
            std::cout << std::quoted(*value, '\'', '\'');
        } else {
            std::cout << "NULL";
        }
    }
    std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5) {
        std::cerr << "usage: print_changes CLUSTER WALDIR START END\n";
        return 2;
    }
    int status = 0;
    wal::Changes changes(wal::Source(argv[1]).archive(wal::Archive().path(argv[2])));
    changes.start(wal::parse_lsn(argv[3])).end(wal::parse_lsn(argv[4]));
    changes.on_shortfall([&](std::string_view text) {
        std::cerr << "print_changes: " << text << '\n';
        status = 1;
    });
    changes.run([](const wal::Change& change) {
        constexpr std::array verbs{"INSERT", "UPDATE", "DELETE", "TRUNCATE"};
        std::cout << static_cast<std::uint32_t>(change.xid()) << ' '
                  << verbs.at(static_cast<std::size_t>(change.kind())) << ' ' << change.table()
                  << '\n';
        print("old", change.old_row());
        print("new", change.new_row());
    });
    return status;
} catch (const wal::Error& error) {
    std::cerr << "print_changes: " << error.what() << '\n';
    return 2;
}
