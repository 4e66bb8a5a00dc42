/* oneDNN chooses each operand's format. Reordering to and from those costs far less than a
 * convolution on plain row-major arrays does. */
#include "cpu/convolution_plan.h"

#include "cpu/walk.h"
#include <stdlib.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        dnnl_status_t outcome = (call);                                                            \
        if (outcome != dnnl_success) {                                                             \
            return outcome;                                                                        \
        }                                                                                          \
    } while (0)

typedef struct Port {
    dnnl_memory_t plain;
    dnnl_memory_t chosen; /* NULL, like the reorder, if the plain format serves */
    dnnl_primitive_t reorder;
    size_t offset; /* of the chosen form, in the scratch memory */
} Port;

struct Plan {
    dnnl_primitive_t convolution;
    dnnl_memory_t scratchpad; /* at the start of the scratch memory */
    size_t scratch_bytes;
    Port ports[ROLE_LIMIT];
};

/* What is needed only while a plan is made. */
typedef struct Draft {
    ConvolutionRequest request;
    OwnedFormat plain[ROLE_LIMIT];
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t forward;
    dnnl_primitive_desc_t backward;
} Draft;

static dnnl_engine_t engine;
static dnnl_stream_t stream;

/* To oneDNN, everything in a backward pass is a "diff", but for the input that stays. */
static bool is_diff(Role wanted, Role role) {
    return wanted != ROLE_FEATURES && (role == wanted || role == ROLE_FEATURES);
}

static dnnl_status_t open_stream(void) {
    if (engine == NULL) {
        TRY(dnnl_engine_create(&engine, dnnl_cpu, 0));
    }
    return stream != NULL ? dnnl_success
                          : dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
}

static dnnl_status_t draft_formats(Draft *draft, const Kernel *kernel, Role role) {
    NDShape shape = convolution_operand(kernel, role)->layout.shape;
    int groups = kernel->convolution.groups;
    if (role == ROLE_WEIGHTS && groups > 1) {
        shape =
            ND_SHAPE(groups, shape.dims[0] / groups, shape.dims[1], shape.dims[2], shape.dims[3]);
    }
    TRY(format_create(&draft->plain[role], &shape, shape.ndim == 5 ? dnnl_abcde : dnnl_abcd));
    return format_create(&draft->request.formats[role], &shape, dnnl_format_tag_any);
}

static dnnl_status_t draft_passes(Draft *draft, const Kernel *kernel) {
    const Window *window = &kernel->convolution.window;
    TRY(dnnl_primitive_attr_create(&draft->attributes));
    TRY(dnnl_primitive_attr_set_scratchpad_mode(draft->attributes, dnnl_scratchpad_mode_user));
    draft->request = (ConvolutionRequest){
        .engine = engine,
        .attributes = draft->attributes,
        .strides = {window->down.stride, window->across.stride},
        .gaps = {window->down.dilate - 1, window->across.dilate - 1},
        .pads = {window->down.pad, window->across.pad},
    };
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        TRY(draft_formats(draft, kernel, role));
    }
    TRY(convolution_describe(&draft->forward, &draft->request, ROLE_FEATURES, NULL));
    Role wanted = kernel->convolution.wanted;
    return wanted == ROLE_FEATURES
               ? dnnl_success
               : convolution_describe(&draft->backward, &draft->request, wanted, draft->forward);
}

static void draft_destroy(Draft *draft) {
    dnnl_primitive_desc_destroy(draft->backward);
    dnnl_primitive_desc_destroy(draft->forward);
    dnnl_primitive_attr_destroy(draft->attributes);
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        format_destroy(draft->plain[role]);
        format_destroy(draft->request.formats[role]);
    }
}

static size_t claim_scratch(Plan *plan, Format format) {
    size_t offset = plan->scratch_bytes;
    size_t pages = dnnl_memory_desc_get_size(format) / SCRATCH_ALIGNMENT + 1;
    plan->scratch_bytes += pages * SCRATCH_ALIGNMENT;
    return offset;
}

static dnnl_status_t create_reorder(dnnl_primitive_t *reorder, Format from, Format to) {
    dnnl_primitive_desc_t description = NULL;
    TRY(dnnl_reorder_primitive_desc_create(&description, from, engine, to, engine, NULL));
    dnnl_status_t status = dnnl_primitive_create(reorder, description);
    dnnl_primitive_desc_destroy(description);
    return status;
}

static dnnl_status_t create_port(Plan *plan, Port *port, Format plain, Format chosen,
                                 bool is_output) {
    TRY(dnnl_memory_create(&port->plain, plain, engine, DNNL_MEMORY_NONE));
    if (dnnl_memory_desc_equal(plain, chosen)) {
        return dnnl_success;
    }
    port->offset = claim_scratch(plan, chosen);
    TRY(dnnl_memory_create(&port->chosen, chosen, engine, DNNL_MEMORY_NONE));
    return create_reorder(&port->reorder, is_output ? chosen : plain, is_output ? plain : chosen);
}

static dnnl_status_t realise(Plan *plan, Draft *draft, const Kernel *kernel) {
    static const dnnl_query_t queries[ROLE_LIMIT][2] = {
        {dnnl_query_src_md, dnnl_query_diff_src_md},
        {dnnl_query_weights_md, dnnl_query_diff_weights_md},
        {dnnl_query_dst_md, dnnl_query_diff_dst_md}};
    TRY(open_stream());
    TRY(draft_passes(draft, kernel));
    Role wanted = kernel->convolution.wanted;
    dnnl_primitive_desc_t pass = wanted == ROLE_FEATURES ? draft->forward : draft->backward;
    Format scratchpad = dnnl_primitive_desc_query_md(pass, dnnl_query_scratchpad_md, 0);
    claim_scratch(plan, scratchpad);
    TRY(dnnl_memory_create(&plan->scratchpad, scratchpad, engine, DNNL_MEMORY_NONE));
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        Format chosen = dnnl_primitive_desc_query_md(pass, queries[role][is_diff(wanted, role)], 0);
        TRY(create_port(plan, &plan->ports[role], draft->plain[role], chosen, role == wanted));
    }
    return dnnl_primitive_create(&plan->convolution, pass);
}

dnnl_status_t plan_create(Plan **plan, const Kernel *kernel) {
    *plan = calloc(1, sizeof **plan);
    Draft draft = {0};
    dnnl_status_t status = *plan != NULL ? realise(*plan, &draft, kernel) : dnnl_out_of_memory;
    draft_destroy(&draft);
    return status;
}

void plan_destroy(Plan *plan) {
    if (plan == NULL) {
        return;
    }
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        dnnl_primitive_destroy(plan->ports[role].reorder);
        dnnl_memory_destroy(plan->ports[role].chosen);
        dnnl_memory_destroy(plan->ports[role].plain);
    }
    dnnl_primitive_destroy(plan->convolution);
    dnnl_memory_destroy(plan->scratchpad);
    free(plan);
}

size_t plan_scratch_bytes(const Plan *plan) {
    return plan->scratch_bytes;
}

static dnnl_status_t reorder(const Port *port, bool is_output) {
    dnnl_exec_arg_t arguments[] = {{is_output ? DNNL_ARG_TO : DNNL_ARG_FROM, port->plain},
                                   {is_output ? DNNL_ARG_FROM : DNNL_ARG_TO, port->chosen}};
    return port->reorder != NULL ? dnnl_primitive_execute(port->reorder, stream, 2, arguments)
                                 : dnnl_success;
}

static dnnl_status_t attach(const Port *port, const Operand *operand, char *scratch) {
    TRY(dnnl_memory_set_data_handle(port->plain, operand_elements(operand)));
    return port->chosen != NULL ? dnnl_memory_set_data_handle(port->chosen, scratch + port->offset)
                                : dnnl_success;
}

dnnl_status_t plan_run(const Plan *plan, const Kernel *kernel, char *scratch) {
    static const int names[ROLE_LIMIT][2] = {{DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC},
                                             {DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_WEIGHTS},
                                             {DNNL_ARG_DST, DNNL_ARG_DIFF_DST}};
    Role wanted = kernel->convolution.wanted;
    dnnl_exec_arg_t arguments[] = {[ROLE_LIMIT] = {DNNL_ARG_SCRATCHPAD, plan->scratchpad}};
    TRY(dnnl_memory_set_data_handle(plan->scratchpad, scratch));
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        const Port *port = &plan->ports[role];
        TRY(attach(port, convolution_operand(kernel, role), scratch));
        TRY(role != wanted ? reorder(port, false) : dnnl_success);
        arguments[role] = (dnnl_exec_arg_t){names[role][is_diff(wanted, role)],
                                            port->chosen != NULL ? port->chosen : port->plain};
    }
    TRY(dnnl_primitive_execute(plan->convolution, stream, ROLE_LIMIT + 1, arguments));
    TRY(reorder(&plan->ports[wanted], true));
    return dnnl_stream_wait(stream);
}
