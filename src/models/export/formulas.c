/* The element-wise operators, as formulas over ONNX's.
 *
 * In a formula, a, b and c are the operands. A name with a capital is a node, but that Bool and T
 * are casts, to bool and to the operands' dtype. Any other name is a formula or a constant here. */
#include "models/export/emit.h"

#include <ctype.h>
#include <math.h>

enum {
    LONGEST_NAME = 24
};

static const struct {
    const char *name;
    const char *formula;
    const char *for_integers; /* NULL: the same */
} formulas[] = {
    {"negative", "Neg(a)"},
    {"abs", "Abs(a)"},
    {"sign", "Sub(T(Greater(a,0)),T(Less(a,0)))"},
    {"square", "Mul(a,a)"},
    {"relu", "Relu(a)", "Max(a,0)"},
    {"floor", "Floor(a)", "a"},
    {"ceil", "Ceil(a)", "a"},
    {"trunc", "Where(Less(a,0),Ceil(a),Floor(a))", "a"},
    {"round", "Where(Equal(Abs(Sub(a,Round(a))),half),Add(a,Mul(Sign(a),half)),Round(a))", "a"},
    {"rint", "Where(LessOrEqual(Sub(a,Floor(a)),half),Floor(a),Ceil(a))", "a"},
    {"logical_not", "Not(Bool(a))"},
    {"isnan", "IsNaN(a)", "Less(a,a)"},
    {"isinf", "Equal(Abs(a),infinity)", "Less(a,a)"},
    {"isfinite", "Less(Abs(a),infinity)", "Equal(a,a)"},
    {"reciprocal", "Reciprocal(a)"},
    {"sqrt", "Sqrt(a)"},
    {"rsqrt", "Reciprocal(Sqrt(a))"},
    {"cbrt", "Mul(Sign(a),Pow(Abs(a),Div(1,3)))"},
    {"rcbrt", "Reciprocal(cbrt(a))"},
    {"degrees", "Mul(a,Div(180,pi))"},
    {"radians", "Mul(a,Div(pi,180))"},
    {"exp", "Exp(a)"},
    {"expm1", "Mul(Tanh(Mul(a,half)),Add(Exp(a),1))"},
    {"log", "Log(a)"},
    {"log2", "Div(Log(a),Log(2))"},
    {"log10", "Div(Log(a),Log(10))"},
    /* The second term puts back what rounding took from 1 + a. */
    {"log1p", "Add(Log(Add(a,1)),Where(Less(Abs(a),half),Div(Sub(a,Sub(Add(a,1),1)),Add(a,1)),0))"},
    {"sin", "Sin(a)"},
    {"cos", "Cos(a)"},
    {"tan", "Tan(a)"},
    {"arcsin", "Asin(a)"},
    {"arccos", "Acos(a)"},
    {"arctan", "Atan(a)"},
    {"sinh", "Sinh(a)"},
    {"cosh", "Cosh(a)"},
    {"tanh", "Tanh(a)"},
    {"arcsinh", "Asinh(a)"},
    {"arccosh", "Acosh(a)"},
    {"arctanh", "Atanh(a)"},
    {"erf", "Erf(a)"},
    {"erfc", "Sub(1,Erf(a))"},
    {"sigmoid", "Sigmoid(a)"},
    {"softrelu", "Softplus(a)"},
    {"softsign", "Softsign(a)"},
    {"silu", "Mul(a,Sigmoid(a))"},
    {"gelu", "Mul(Mul(a,Add(Erf(Div(a,root_two)),1)),half)"},
    {"add", "Add(a,b)"},
    {"subtract", "Sub(a,b)"},
    {"multiply", "Mul(a,b)"},
    {"divide", "Div(a,b)", "Mul(Div(a,or_one(b)),T(Bool(b)))"},
    {"floor_divide", "Where(Bool(b),Round(Div(Sub(a,modulo(a,b)),b)),Div(a,b))",
     "divide(Sub(a,modulo(a,b)),b)"},
    {"modulo", "Where(Bool(b),with_sign_of(Mod(a,b),b),0)", "Mod(a,or_one(b))"},
    {"power", "Pow(a,b)"},
    {"hypot", "Sqrt(Add(Mul(a,a),Mul(b,b)))"},
    {"arctan2", "Where(Bool(b),Add(Atan(Div(a,b)),Where(Less(b,0),Where(Less(a,0),Neg(pi),pi),0)),"
                "Mul(Sign(a),Mul(pi,half)))"},
    {"maximum", "Max(a,b)"},
    {"minimum", "Min(a,b)"},
    {"equal", "Equal(a,b)"},
    {"not_equal", "Not(Equal(a,b))"},
    {"greater", "Greater(a,b)"},
    {"greater_equal", "GreaterOrEqual(a,b)"},
    {"lesser", "Less(a,b)"},
    {"lesser_equal", "LessOrEqual(a,b)"},
    {"logical_and", "And(Bool(a),Bool(b))"},
    {"logical_or", "Or(Bool(a),Bool(b))"},
    {"logical_xor", "Xor(Bool(a),Bool(b))"},
    {"where", "Where(Bool(a),b,c)"},

    /* These two are only parts of others. The second turns C's remainder into Python's. */
    {"or_one", "Where(Bool(a),a,1)"},
    {"with_sign_of", "Where(Less(Mul(Sign(a),Sign(b)),0),Add(a,b),a)"},
};

static const struct {
    const char *name;
    double number;
} constants[] = {{"half", 0.5}, {"pi", M_PI}, {"root_two", M_SQRT2}, {"infinity", INFINITY}};

const char *formula_named(const char *name, NDDType dtype) {
    for (size_t item = 0; item < COUNT_OF(formulas); item++) {
        if (strcmp(formulas[item].name, name) == 0) {
            bool is_special = !dtype_is_float(dtype) && formulas[item].for_integers != NULL;
            return is_special ? formulas[item].for_integers : formulas[item].formula;
        }
    }
    return NULL;
}

typedef struct Spelling {
    Model *model;
    const char *cursor;
    NDDType dtype;
    ValueList operands;
} Spelling;

static Value *emit_leaf(const Spelling *self, const char *name) {
    for (size_t item = 0; item < COUNT_OF(constants); item++) {
        if (strcmp(constants[item].name, name) == 0) {
            return emit_scalar(self->model, constants[item].number, self->dtype);
        }
    }
    return isdigit(*name) ? emit_scalar(self->model, strtol(name, NULL, 10), self->dtype)
                          : self->operands.items[*name - 'a'];
}

static bool gives_truths(const char *type) {
    static const char *const beginnings[] = {"Equal", "Greater", "Less", "Not",
                                             "And",   "Or",      "Xor",  "IsNaN"};
    bool does = false;
    for (size_t item = 0; item < COUNT_OF(beginnings); item++) {
        does = does || strncmp(type, beginnings[item], strlen(beginnings[item])) == 0;
    }
    return does;
}

static Value *emit_call(const Spelling *self, const char *name, ValueList arguments) {
    Model *model = self->model;
    if (islower(*name)) {
        return emit_formula(model, formula_named(name, self->dtype), self->dtype, arguments);
    }
    if (strcmp(name, "T") == 0 || strcmp(name, "Bool") == 0) {
        return emit_cast(model, arguments.items[0], *name == 'T' ? self->dtype : ND_BOOL);
    }
    Value *value = emit_node(model, model_format(model, "%s", name),
                             gives_truths(name) ? ND_BOOL : self->dtype, arguments);
    bool needs_fmod = strcmp(name, "Mod") == 0 && dtype_is_float(self->dtype);
    return needs_fmod ? with_integer(model, value, "fmod", 1) : value;
}

static Value *emit_term(Spelling *self) {
    char name[LONGEST_NAME];
    int length = (int)strcspn(self->cursor, "(,)");
    snprintf(name, sizeof name, "%.*s", length, self->cursor);
    self->cursor += length;
    if (*self->cursor != '(') {
        return emit_leaf(self, name);
    }
    Value *arguments[MOST_ARGUMENTS] = {0};
    size_t count = 0;
    while (*self->cursor++ != ')') {
        arguments[count++] = emit_term(self);
    }
    return emit_call(self, name, (ValueList){count, arguments});
}

Value *emit_formula(Model *model, const char *formula, NDDType dtype, ValueList operands) {
    return emit_term(&(Spelling){model, formula, dtype, operands});
}
