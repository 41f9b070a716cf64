// One function for each kind of node in a stored expression.
#include <algorithm>

#include "heapfile/catalog/expression/expression_compiler.h"
#include "heapfile/types/stored_value.h"

namespace walkit {

class ExpressionCompiler::Translation {
public:
    Translation(ExpressionCompiler& compiler, std::span<const ColumnRow> columns)
        : compiler_(compiler), settings_(compiler.settings_), columns_(columns) {}

    Expression translate(const TreeNode& node) {
        using Rule = Expression (Translation::*)(const TreeNode&);
        static const std::map<std::string_view, Rule> rules{
            {"ARRAY", &Translation::array},
            {"ARRAYCOERCEEXPR", &Translation::array_cast},
            {"ARRAYEXPR", &Translation::array},
            {"BOOLEANTEST", &Translation::boolean_test},
            {"BOOLEXPR", &Translation::boolean},
            {"CASE", &Translation::cases},
            {"CASEEXPR", &Translation::cases},
            {"CASETESTEXPR", &Translation::case_subject},
            {"COALESCE", &Translation::coalesce},
            {"COALESCEEXPR", &Translation::coalesce},
            {"COERCETODOMAIN", &Translation::domain_cast},
            {"COERCETODOMAINVALUE", &Translation::domain_value},
            {"COERCEVIAIO", &Translation::text_cast},
            {"COLLATE", &Translation::argument},
            {"COLLATEEXPR", &Translation::argument},
            {"CONST", &Translation::constant},
            {"DISTINCTEXPR", &Translation::distinct},
            {"FUNCEXPR", &Translation::function},
            {"NULLIFEXPR", &Translation::null_if},
            {"NULLTEST", &Translation::null_test},
            {"OPEXPR", &Translation::operation},
            {"RELABELTYPE", &Translation::relabel},
            {"SCALARARRAYOPEXPR", &Translation::any_or_all},
            {"SQLVALUEFUNCTION", &Translation::time_keyword},
            {"VAR", &Translation::column},
        };
        const auto rule = rules.find(node.tag());
        if (rule == rules.end()) {
            throw UnsupportedExpression("it has an expression of the kind {}", node.tag());
        }
        return (this->*rule->second)(node);
    }

private:
    const Type& type_in(const TreeNode& node, std::string_view field) const {
        return compiler_.types_.find(node.oid(field)).base();
    }
    const Type& boolean_type() const { return compiler_.types_.find(type_oid::boolean); }

    Expression argument(const TreeNode& node) { return translate(node.child("arg")); }

    std::vector<Expression> translate_all(const TreeNode& list) {
        std::vector<Expression> operands;
        operands.reserve(list.items().size());
        for (const TreeNode& item : list.items()) {
            operands.push_back(translate(item));
        }
        return operands;
    }

    std::vector<Expression> two_operands(const TreeNode& node) {
        std::vector<Expression> operands = translate_all(node.child("args"));
        if (operands.size() != 2) {
            throw DataError("a stored expression's {} has not two operands", node.tag());
        }
        return operands;
    }

    Expression constant(const TreeNode& node) {
        const Type& type = type_in(node, "consttype");
        if (node.flag("constisnull")) {
            return Expression::constant(type, std::nullopt);
        }
        const ByteVector bytes = node.bytes("constvalue");
        const std::int64_t length = node.number("constlen");
        if (length == -1) {
            ByteVector expanded;
            return Expression::constant(type, inline_payload(bytes, {0, 1}, expanded));
        }
        if (length < 0) {
            throw UnsupportedExpression("it has a constant of type {}", type.sql_name());
        }
        return Expression::constant(type,
                                    Cursor(bytes).read_bytes(static_cast<std::size_t>(length)));
    }

    Expression column(const TreeNode& node) {
        const std::int64_t number = node.number("varattno");
        if (number < 1 || number > std::ssize(columns_)) {
            throw UnsupportedExpression("it uses a system column or the whole row");
        }
        const auto index = static_cast<std::size_t>(number - 1);
        if (columns_[index].generated == 'v') {
            throw UnsupportedExpression("it uses the virtual column \"{}\"", columns_[index].name);
        }
        return Expression::column(index, type_in(node, "vartype"));
    }

    /// It counts as the one column of its constraint.
    Expression domain_value(const TreeNode& node) {
        return {
            &type_in(node, "typeId"), [](Evaluation& state) { return state.domain_value; }, {0}};
    }

    Expression relabel(const TreeNode& node) {
        Expression operand = argument(node);
        operand.type = &type_in(node, "resulttype");
        return operand;
    }

    Expression domain_cast(const TreeNode& node) {
        std::vector<UnevaluatedRule> unevaluated;
        const DomainGuard guard =
            compiler_.guard_for(compiler_.types_.find(node.oid("resulttype")), unevaluated);
        if (!unevaluated.empty()) {
            throw UnsupportedExpression("it depends on {}", unevaluated.front().name);
        }
        Expression operand = relabel(node);
        if (!guard) {
            return operand;
        }
        return Expression::over({&operand, 1}, *operand.type,
                                [operand, guard](Evaluation& evaluation) {
                                    const Datum value = operand.evaluate(evaluation);
                                    guard(value, evaluation);
                                    return value;
                                });
    }

    /// Whether no setting of a session changes the type's text.
    static bool has_fixed_text(const Type& type) {
        return is_integer_type(type) || routine::is_text(type) || type.oid == type_oid::bpchar ||
               type.oid == type_oid::numeric || type.oid == type_oid::uuid ||
               type.oid == type_oid::json || type.oid == type_oid::jsonb ||
               type.form == TypeForm::enumeration;
    }

    Expression text_cast(const TreeNode& node) {
        Expression operand = argument(node);
        const Type& target = type_in(node, "resulttype");
        if (!has_fixed_text(*operand.type) || !has_fixed_text(target)) {
            throw UnsupportedExpression("it casts {} to {}", operand.type->sql_name(),
                                        target.sql_name());
        }
        return cast_through_text(std::move(operand), target, -1, settings_);
    }

    RoutineCall call_of(const TreeNode& node, const Routine& routine, std::string_view kind,
                        const Type& result) {
        if (!routine.is_builtin) {
            throw UnsupportedExpression("it {} {}", kind, routine.name);
        }
        const Oid collation = node.oid("inputcollid");
        compiler_.require_deterministic(collation);
        const auto order = [this, collation] { return compiler_.order_of(collation); };
        const auto folding = [collation, order] {
            if (collation != default_collation) {
                throw UnsupportedExpression(
                    "it folds letter case under another collation than the database's");
            }
            return order();
        };
        return {routine.name, {}, result, settings_, order, folding};
    }

    Expression function(const TreeNode& node) {
        RoutineCall call = call_of(node, compiler_.function_named_by(node.oid("funcid")),
                                   "calls the function", type_in(node, "funcresulttype"));
        if (node.flag("funcvariadic")) {
            throw UnsupportedExpression("it calls {} with an array of arguments", call.name);
        }
        call.operands = translate_all(node.child("args"));
        if (call.name == "nextval" && is_integer_type(call.result) && call.operands.size() == 1 &&
            call.operands[0].is_constant()) {
            Evaluation once;
            if (const Datum sequence = call.operands[0].evaluate(once)) {
                return next_value_expression(Cursor(*sequence).read<Oid>(), call.result);
            }
        }
        return function_expression(std::move(call));
    }

    Expression apply_operator(const TreeNode& node, std::vector<Expression> operands,
                              const Type& result) {
        RoutineCall call = call_of(node, compiler_.operator_named_by(node.oid("opno")),
                                   "uses the operator", result);
        call.operands = std::move(operands);
        return operator_expression(std::move(call));
    }

    Expression operation(const TreeNode& node) {
        return apply_operator(node, translate_all(node.child("args")),
                              type_in(node, "opresulttype"));
    }

    /// What `build` makes of the operand, which is evaluated once however often it is used. With
    /// a copy for each use, the work would double at each level of nesting.
    Expression sharing(Expression operand, const std::function<Expression(Expression)>& build) {
        if (operand.is_constant()) {
            return build(std::move(operand));
        }
        if (operand.is_random || !operand.sequences.empty()) {
            throw UnsupportedExpression("it compares a random or counted value");
        }
        const std::size_t slot = shared_count_++;
        Expression body =
            build({operand.type, [slot](Evaluation& state) { return state.shared[slot]; },
                   operand.columns});
        std::array parts{std::move(operand), std::move(body)};
        return Expression::over(parts, *parts[1].type,
                                [slot, first = std::move(parts[0].evaluate),
                                 rest = std::move(parts[1].evaluate)](Evaluation& state) {
                                    const Datum value = first(state);
                                    state.shared.resize(std::max(state.shared.size(), slot + 1));
                                    // A domain's constraint, evaluated inside another expression,
                                    // has the same slots.
                                    const Datum outer = std::exchange(state.shared[slot], value);
                                    const Datum result = rest(state);
                                    state.shared[slot] = outer;
                                    return result;
                                });
    }

    Expression distinct(const TreeNode& node) {
        std::vector<Expression> operands = two_operands(node);
        return sharing(std::move(operands[0]), [&](const Expression& left) {
            return sharing(std::move(operands[1]), [&](const Expression& right) {
                const Expression equal = apply_operator(node, {left, right}, boolean_type());
                return Expression::over(
                    {&equal, 1}, boolean_type(), [left, right, equal](Evaluation& state) {
                        const std::optional<bool> same = equal.test(state);
                        return truth_value(same ? !*same
                                                : left.evaluate(state) || right.evaluate(state));
                    });
            });
        });
    }

    Expression null_if(const TreeNode& node) {
        std::vector<Expression> operands = two_operands(node);
        return sharing(std::move(operands[0]), [&](const Expression& first) {
            const Expression equal = apply_operator(node, {first, operands[1]}, boolean_type());
            return Expression::over({&equal, 1}, *first.type, [first, equal](Evaluation& state) {
                return equal.test(state).value_or(false) ? Datum() : first.evaluate(state);
            });
        });
    }

    /// OR if `deciding` is true, and AND otherwise.
    Expression connective(const std::vector<Expression>& operands, bool deciding) {
        return Expression::over(operands, boolean_type(),
                                [operands, deciding](Evaluation& evaluation) -> Datum {
                                    bool met_null = false;
                                    for (const Expression& operand : operands) {
                                        const std::optional<bool> truth = operand.test(evaluation);
                                        if (truth == deciding) {
                                            return truth_value(deciding);
                                        }
                                        met_null = met_null || !truth;
                                    }
                                    return met_null ? Datum() : truth_value(!deciding);
                                });
    }

    Expression boolean(const TreeNode& node) {
        std::vector<Expression> operands = translate_all(node.child("args"));
        if (node.word("boolop") != "not" || operands.empty()) {
            return connective(operands, node.word("boolop") == "or");
        }
        return Expression::strict(
            std::move(operands[0]), boolean_type(),
            [](Bytes truth, Evaluation& /*evaluation*/) { return truth_value(all_zero(truth)); });
    }

    Expression null_test(const TreeNode& node) {
        if (node.flag("argisrow")) {
            throw UnsupportedExpression("it tests a composite value for NULL");
        }
        const Expression operand = argument(node);
        return Expression::over(
            {&operand, 1}, boolean_type(),
            [operand, is_negated = node.number("nulltesttype") != 0](Evaluation& evaluation) {
                return truth_value(operand.evaluate(evaluation).has_value() == is_negated);
            });
    }

    /// The kinds are IS TRUE, IS FALSE and IS UNKNOWN, each followed by its negation.
    Expression boolean_test(const TreeNode& node) {
        const Expression operand = argument(node);
        return Expression::over({&operand, 1}, boolean_type(),
                                [operand, kind = node.number("booltesttype")](Evaluation& state) {
                                    const std::optional<bool> truth = operand.test(state);
                                    const bool holds = kind >= 4 ? !truth : truth == (kind < 2);
                                    return truth_value(holds == (kind % 2 == 0));
                                });
    }

    Expression coalesce(const TreeNode& node) {
        const std::vector<Expression> operands = translate_all(node.child("args"));
        return Expression::over(operands, type_in(node, "coalescetype"),
                                [operands](Evaluation& evaluation) -> Datum {
                                    for (const Expression& operand : operands) {
                                        if (const Datum value = operand.evaluate(evaluation)) {
                                            return value;
                                        }
                                    }
                                    return std::nullopt;
                                });
    }

    Expression case_subject(const TreeNode& /*node*/) {
        if (subjects_.empty()) {
            throw DataError("a stored expression has a placeholder outside CASE");
        }
        return subjects_.back();
    }

    /// Placeholders stand for `subject` in what `build` translates.
    Expression with_subject(Expression subject, const std::function<Expression()>& build) {
        return sharing(std::move(subject), [&](Expression stand_in) {
            subjects_.push_back(std::move(stand_in));
            Expression result = build();
            subjects_.pop_back();
            return result;
        });
    }

    Expression cases(const TreeNode& node) {
        return node.is_null("arg") ? branches(node)
                                   : with_subject(argument(node), [&] { return branches(node); });
    }

    Expression branches(const TreeNode& node) {
        std::vector<Expression> parts;  // Each condition and its result, and then ELSE.
        for (const TreeNode& branch : node.child("args").items()) {
            parts.push_back(translate(branch.child("expr")));
            parts.push_back(translate(branch.child("result")));
        }
        parts.push_back(translate(node.child("defresult")));
        return Expression::over(parts, type_in(node, "casetype"), [parts](Evaluation& evaluation) {
            for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
                if (parts[at].test(evaluation).value_or(false)) {
                    return parts[at + 1].evaluate(evaluation);
                }
            }
            return parts.back().evaluate(evaluation);
        });
    }

    /// Of an array whose length is known now.
    std::vector<Expression> elements_of(const TreeNode& node) {
        if (node.tag() == "RELABELTYPE") {
            return elements_of(node.child("arg"));
        }
        if (node.tag() == "ARRAYCOERCEEXPR") {
            std::vector<Expression> elements = elements_of(node.child("arg"));
            for (Expression& element : elements) {
                element = with_subject(std::move(element),
                                       [&] { return translate(node.child("elemexpr")); });
            }
            return elements;
        }
        if ((node.tag() == "ARRAY" || node.tag() == "ARRAYEXPR") && !node.flag("multidims")) {
            return translate_all(node.child("elements"));
        }
        if (node.tag() != "CONST" || node.flag("constisnull") ||
            type_in(node, "consttype").form != TypeForm::array) {
            throw UnsupportedExpression("it uses an array that is not a plain list");
        }
        const Expression list = constant(node);
        Evaluation once;
        const Bytes payload = *list.evaluate(once);
        Cursor header(payload);
        const auto dimensions = header.read<std::int32_t>();
        header.skip(dimensions == 1 ? 3 * sizeof(std::int32_t) : 0);
        if (dimensions > 1 || (dimensions == 1 && header.read<std::int32_t>() != 1)) {
            throw UnsupportedExpression("it uses an array that is not a plain list");
        }
        std::vector<Expression> elements;
        for (const Datum& element : array_elements(payload, list.type->element->layout)) {
            elements.push_back(Expression::constant(list.type->element->base(), element));
        }
        return elements;
    }

    Expression any_or_all(const TreeNode& node) {
        const std::span<const TreeNode> operands = node.child("args").items();
        if (operands.size() != 2) {
            throw DataError("a stored expression's {} has not two operands", node.tag());
        }
        return sharing(translate(operands[0]), [&](const Expression& subject) {
            std::vector<Expression> tests = elements_of(operands[1]);
            for (Expression& test : tests) {
                test = apply_operator(node, {subject, test}, boolean_type());
            }
            return connective(tests, node.flag("useOr"));
        });
    }

    Expression array_of(const TreeNode& node, const Type& type) {
        const std::vector<Expression> elements = elements_of(node);
        if (type.form != TypeForm::array || !type.can(TypeOperation::input) ||
            !type.can(TypeOperation::output)) {
            throw UnsupportedExpression("it builds a value of type {}", type.sql_name());
        }
        return Expression::over(
            elements, type, [elements, &type, &settings = settings_](Evaluation& evaluation) {
                std::string text;
                for (const Expression& element : elements) {
                    text += text.empty() ? '{' : type.element->delimiter;
                    const Datum value = element.evaluate(evaluation);
                    text +=
                        value ? quoted_element(routine::output_of(*type.element, *value)) : "NULL";
                }
                text += text.empty() ? "{}" : "}";
                return routine::input_of(type, text, -1, settings, evaluation);
            });
    }

    static std::string quoted_element(std::string_view text) {
        std::string quoted = "\"";
        for (const char next : text) {
            quoted += next == '"' || next == '\\' ? "\\" : "";
            quoted += next;
        }
        return quoted + '"';
    }

    Expression array(const TreeNode& node) { return array_of(node, type_in(node, "array_typeid")); }
    Expression array_cast(const TreeNode& node) {
        return array_of(node, type_in(node, "resulttype"));
    }

    /// CURRENT_DATE, CURRENT_TIMESTAMP, LOCALTIMESTAMP and their like differ only in their types.
    Expression time_keyword(const TreeNode& node) {
        const Type& type = type_in(node, "type");
        if (type.oid == type_oid::name) {
            throw UnsupportedExpression("it depends on the session's user, schema or database");
        }
        Expression now = cast_expression(
            current_time_expression(compiler_.types_.find(type_oid::timestamptz), settings_), type,
            settings_);
        return cast_through_text(std::move(now), type,
                                 static_cast<std::int32_t>(node.number("typmod")), settings_);
    }

    ExpressionCompiler& compiler_;
    const ExpressionSettings& settings_;
    std::span<const ColumnRow> columns_;
    std::vector<Expression> subjects_;  ///< What a placeholder stands for, the innermost last.
    std::size_t shared_count_ = 0;
};

Expression ExpressionCompiler::compile(const TreeNode& tree, std::span<const ColumnRow> columns) {
    Expression result = Translation(*this, columns).translate(tree);
    // Threads test conditions in no fixed order, and only defaults are given numbers in turn.
    if (!result.sequences.empty()) {
        throw UnsupportedExpression("it calls the function nextval");
    }
    return result;
}

Expression ExpressionCompiler::compile_value(std::string_view text,
                                             std::span<const ColumnRow> columns) {
    const TreeNode tree = TreeNode::parse(text);
    return Translation(*this, columns)
        .translate(tree.tag() == "COERCETODOMAIN" ? tree.child("arg") : tree);
}

}  // namespace walkit
