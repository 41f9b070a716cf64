// What the compiler reads from the catalogs, and domains.
#include "heapfile/catalog/expression/expression_compiler.h"

#include <algorithm>

#include "heapfile/types/stored_value.h"

namespace walkit {
namespace {

/// Lower oids belong to what is compiled into the server.
constexpr Oid first_oid_of_initdb{10000};
constexpr Oid internal_language{12};
constexpr Oid c_language{13};

/// citext's operators for patterns call these functions of the server's. Each does the work of the
/// operator on text that is named beside it.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> caseless_matchers{
    {{"texticregexeq", "~*"},
     {"texticregexne", "!~*"},
     {"texticlike", "~~*"},
     {"texticnlike", "!~~*"}}};

DomainGuard guard_for_elements(const Type& array, DomainGuard guard) {
    return [&array, each = std::move(guard)](const Datum& value, Evaluation& evaluation) {
        if (value) {
            for (const Datum& element : array_elements(*value, array.element->layout)) {
                each(element, evaluation);
            }
        }
    };
}

}  // namespace

Expression next_value_expression(Oid sequence, const Type& type) {
    return {.type = &type,
            .evaluate = [sequence, &type](Evaluation& evaluation) -> Datum {
                if (!evaluation.next_value) {
                    throw DataError("nextval is not allowed here");
                }
                return routine::keep_integer(evaluation.next_value(sequence), type, evaluation);
            },
            .sequences = {sequence},
            .is_serial = true};
}

// Extensions' functions in C are known by their symbols, which no user's function can have.
const ExpressionCompiler::Routine& ExpressionCompiler::function_named_by(Oid function) {
    if (functions_.empty()) {
        catalog_.scan(database_, "pg_proc", [&](const RowValues& row) {
            const auto oid = row.get<Oid>("oid");
            Routine routine{std::string(row.get_name("proname")), oid < first_oid_of_initdb};
            if (!routine.is_builtin && row.get<Oid>("prolang") == c_language) {
                const std::string symbol = row.get_text("prosrc");
                if (symbol == "pg_random_uuid" || symbol == "uuid_generate_v4") {
                    routine = {"gen_random_uuid", true};
                } else if (symbol.starts_with("citext_") && symbol.size() == 9) {
                    routine = {symbol, true};
                }
            } else if (!routine.is_builtin && row.get<Oid>("prolang") == internal_language) {
                for (const auto& [symbol, name] : caseless_matchers) {
                    if (row.get_text("prosrc") == symbol) {
                        routine.as_operator = name;
                    }
                }
            }
            functions_.emplace(oid, std::move(routine));
        });
    }
    const auto found = functions_.find(function);
    if (found == functions_.end()) {
        throw DataError("pg_proc lacks function {}", function);
    }
    return found->second;
}

const ExpressionCompiler::Routine& ExpressionCompiler::operator_named_by(Oid oid) {
    if (operators_.empty()) {
        catalog_.scan(database_, "pg_operator", [&](const RowValues& row) {
            Routine routine{std::string(row.get_name("oprname")),
                            row.get<Oid>("oid") < first_oid_of_initdb};
            if (const auto code = row.get<Oid>("oprcode");
                !routine.is_builtin && code != Oid::invalid) {
                const Routine& function = function_named_by(code);
                routine.is_builtin = is_comparison_name(routine.name) && function.is_builtin &&
                                     function.name.starts_with("citext_");
                if (!function.as_operator.empty()) {
                    routine = {std::string(function.as_operator), true};
                }
            }
            operators_.emplace(row.get<Oid>("oid"), std::move(routine));
        });
    }
    const auto found = operators_.find(oid);
    if (found == operators_.end()) {
        throw DataError("pg_operator lacks operator {}", oid);
    }
    return found->second;
}

void ExpressionCompiler::require_deterministic(Oid collation) {
    if (collation == Oid::invalid || collation == default_collation) {
        return;
    }
    if (!nondeterministic_) {
        nondeterministic_.emplace();
        catalog_.scan(database_, "pg_collation", [&](const RowValues& row) {
            if (!row.get_bool("collisdeterministic")) {
                nondeterministic_->insert(row.get<Oid>("oid"));
            }
        });
    }
    if (nondeterministic_->contains(collation)) {
        throw UnsupportedExpression("it uses a nondeterministic collation");
    }
}

const Collation* ExpressionCompiler::order_of(Oid collation) const {
    try {
        return collation == Oid::invalid ? nullptr : &collations_.find(collation);
    } catch (const UnusableCollation& error) {
        throw UnsupportedExpression("{}", error.what());
    }
}

const ExpressionCompiler::DomainRules& ExpressionCompiler::rules_of(const Type& domain) {
    if (!domains_) {
        domains_.emplace();
        catalog_.scan(database_, "pg_type", [&](const RowValues& row) {
            if (row.get<char>("typtype") == 'd') {
                (*domains_)[row.get<Oid>("oid")] = {row.get_bool("typnotnull"),
                                                    row.get_text("typdefaultbin")};
            }
        });
        catalog_.scan(database_, "pg_constraint", [&](const RowValues& row) {
            if (row.get<Oid>("contypid") != Oid::invalid && row.get<char>("contype") == 'c') {
                (*domains_)[row.get<Oid>("contypid")].checks.emplace_back(row.get_name("conname"),
                                                                          row.get_text("conbin"));
            }
        });
    }
    return (*domains_)[domain.oid];
}

// A domain gets a copy of its base's default when it is made.
std::string_view ExpressionCompiler::default_of(const Type& type) {
    return type.form == TypeForm::domain ? rules_of(type).default_value : std::string_view();
}

DomainGuard ExpressionCompiler::guard_for_domain(const Type& domain,
                                                 std::vector<UnevaluatedRule>& unevaluated) {
    const DomainRules& rules = rules_of(domain);
    DomainGuard inner = guard_for(*domain.element, unevaluated);
    std::vector<std::pair<std::string, Expression>> checks;
    for (const auto& [name, tree] : rules.checks) {
        std::string title =
            fmt::format("the constraint \"{}\" of domain {}", name, domain.sql_name());
        try {
            Expression condition = compile(tree, {});
            checks.emplace_back(std::move(title), std::move(condition));
        } catch (const UnsupportedExpression& error) {
            unevaluated.push_back({std::move(title), error.what()});
        }
    }
    if (checks.empty() && !rules.not_null) {
        return inner;
    }
    return [&domain, inner, checks, not_null = rules.not_null](const Datum& value,
                                                               Evaluation& evaluation) {
        if (inner) {
            inner(value, evaluation);
        }
        if (!value && not_null) {
            throw DataError("domain {} does not allow NULL", domain.sql_name());
        }
        const Datum outer = std::exchange(evaluation.domain_value, value);
        const auto broken = std::ranges::find_if(checks, [&](const auto& check) {
            return !check.second.test(evaluation).value_or(true);
        });
        evaluation.domain_value = outer;
        if (broken != checks.end()) {
            throw DataError("it violates {}", broken->first);
        }
    };
}

DomainGuard ExpressionCompiler::guard_for(const Type& type,
                                          std::vector<UnevaluatedRule>& unevaluated) {
    if (type.form == TypeForm::domain) {
        return guard_for_domain(type, unevaluated);
    }
    bool holds_guarded = false;
    if (type.element != nullptr) {
        DomainGuard inner = guard_for(*type.element, unevaluated);
        if (inner && type.form == TypeForm::array) {
            return guard_for_elements(type, std::move(inner));
        }
        holds_guarded = inner != nullptr;
    }
    for (const TypeField& field : type.fields) {
        if (field.declared.type != nullptr && guard_for(*field.declared.type, unevaluated)) {
            holds_guarded = true;
        }
    }
    if (holds_guarded) {
        unevaluated.push_back({fmt::format("the domains inside type {}", type.sql_name()),
                               "they lie in a range or a composite value"});
    }
    return nullptr;
}

}  // namespace walkit
