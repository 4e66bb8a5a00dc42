# From the output of scripts/interface.sh, writes a C function for each public one, which draws the
# arguments, makes the call and keeps the result. A new type then needs its draw_ in draws.h.
BEGIN {
    FS = "|"
    print "#include \"calls/draws.h\"\n"
    # The handlers print or exit, nd_format_name takes printf's arguments, and the last five are for
    # other libraries. tests/base and tests/ndarray/extension.c have those.
    split("nd_print_error nd_exit_on_error nd_set_error_handler nd_format_name nd_handle " \
          "nd_handle_object nd_report_error nd_replace_file nd_set_wait_hooks", names, " ")
    for (item in names) {
        is_left_out[names[item]] = 1
    }
    split("longdouble=double int64_t=integer uint64_t=seed size_t=size constchar*=text char*=room void*=memory " \
          "constvoid*=memory int64_t*=offset FILE*=stream NDArray**=places NDRandomKey*=keys " \
          "struct_cl_mem*=buffer structDLManagedTensor*=tensor " \
          "structDLManagedTensorVersioned*=versioned_tensor", names, " ")
    for (item in names) {
        split(names[item], pair, "=")
        words[pair[1]] = pair[2]
    }
}

$1 == "constant" { last_constant[$2] = $4 }
$1 == "field" && $3 >= 2 { fields[$2, ++field_count[$2]] = $4 }
$1 == "function" && !is_left_out[$2] { functions[++function_count] = $0 }

# These set `name`, and `type` as it is written.
function parse(declaration) {
    if (declaration ~ /\(\*/) {
        name = type = "release"
        return
    }
    match(declaration, /[a-z0-9_]+(\[[0-9]+\])?$/)
    name = substr(declaration, RSTART)
    type = substr(declaration, 1, RSTART - 1)
}

# "const NDOperatorInfo *" gives "operator_info".
function spelled(text) {
    gsub(/ /, "", text)
    if (text in words) {
        return words[text]
    }
    gsub(/^(const)?ND|\*/, "", text)
    gsub(/[A-Z]/, "_&", text)
    sub(/^_/, "", text)
    return tolower(text)
}

function drawn(    plain) {
    plain = type
    sub(/ $/, "", plain)
    if (plain == "NDDType") {
        return "draw_dtype(stage)"
    }
    if (plain in last_constant) {
        return "(" plain ")draw_constant(stage, " last_constant[plain] ")"
    }
    return "draw_" spelled(type) "(stage)"
}

function write_options(options,    item) {
    print "    " options " options = {ND_DEFAULTS(" options ")};"
    for (item = 1; item <= field_count[options]; item++) {
        parse(fields[options, item])
        if (sub(/\[.*/, "", name)) {
            print "    begin_argument(stage, \"" name "\");\n    draw_indices(stage, options." name ");"
        } else {
            print "    if (begin_keyword(stage, \"" name "\")) options." name " = " drawn() ";"
        }
    }
}

function write_function(line,    parts, count, item, arguments, call, result) {
    count = split(line, parts, "|")
    print "static void call_" parts[2] "(Stage *stage) {"
    arguments = ""
    for (item = 4; item <= count && parts[item] != "void"; item++) {
        parse(parts[item])
        if (name == "options") {
            gsub(/const | \*/, "", type)
            write_options(type)
            name = "draw_options(stage, &options)"
        } else {
            print "    begin_argument(stage, \"" name "\");\n    " type name " = " drawn() ";"
        }
        arguments = arguments (item > 4 ? ", " : "") name
    }
    call = "(" parts[2] ")(" arguments ")"
    result = spelled(parts[3])
    if (result ~ /^(array|dict|optimizer|loader|replicas|graph|progress|world)$/) {
        call = "keep_handle(stage, KIND_" toupper(result) ", " call ")"
    } else if (result ~ /^(histogram|moments|recurrent|tensor|versioned_tensor)$/) {
        call = "keep_" result "(stage, " call ")"
    }
    print "    begin_call(stage);\n    " call ";\n}\n"
    table = table "    {\"" parts[2] "\", call_" parts[2] "},\n"
}

END {
    for (number = 1; number <= function_count; number++) {
        write_function(functions[number])
    }
    print "const PublicFunction public_functions[] = {\n" table "};"
    print "const int public_function_count = " function_count ";"
}
