// Prints a table from a backup and its WAL, at the end or as it was just before a transaction.
// Ctrl-C cancels it.
#include <wal/wal.h>

#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>

namespace {

std::atomic<bool> go_on = true;

void print(const wal::Row& row) {
    for (std::size_t column = 0; column < row.size(); ++column) {
        std::cout << (column == 0 ? "" : " ") << row.name(column) << '=';
        if (const std::optional<std::string_view> value = row.value(column)) {
            std::cout << std::quoted(*value, '\'', '\'');
        } else {
            std::cout << "NULL";
        }
    }
    std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5 && argc != 6) {
        std::cerr << "usage: print_table BACKUP WALDIR DATABASE TABLE [XID]\n";
        return 2;
    }
    wal::Rows rows(wal::Source(argv[1]).archive(wal::Archive().path(argv[2])), argv[3], argv[4]);
    if (argc == 6) {
        rows.target(wal::Target().xid(static_cast<wal::Xid>(std::stoul(argv[5]))).exclusive());
    }
    std::signal(SIGINT, [](int /*signal*/) { go_on = false; });
    rows.on_progress([](const wal::Progress& /*progress*/) { return go_on.load(); }).run(print);
    return 0;
} catch (const wal::DamageError& error) {
    std::cerr << "print_table: damage: " << error.what() << '\n';
    return 1;
} catch (const wal::IoError& error) {
    std::cerr << "print_table: worth another try: " << error.what() << '\n';
    return 2;
} catch (const std::exception& error) {
    std::cerr << "print_table: " << error.what() << '\n';
    return 2;
}
